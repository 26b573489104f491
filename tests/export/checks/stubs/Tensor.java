package org.tensorflow.lite;

import java.nio.ByteBuffer;

public interface Tensor {
  int numBytes();

  ByteBuffer asReadOnlyBuffer();
}
