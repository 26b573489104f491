"""A static page that translates in the browser. `page/` holds the files that are copied beside the model."""
