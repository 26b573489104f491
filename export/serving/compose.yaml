# MODEL_DIR=/path/to/serving/zh-en docker compose up
services:
  translator:
    image: tensorflow/serving:2.20.0
    entrypoint: tensorflow_model_server
    command:
      - --port=8500
      - --rest_api_port=8501
      - --rest_api_timeout_in_ms=60000
      # A request holds a thread while it waits for its batch, so there must be more threads than the queues have rows.
      - --rest_api_num_threads=256
      - --grpc_max_threads=256
      - --model_config_file=/config/models.config
      - --model_config_file_poll_wait_seconds=10
      - --enable_batching=true
      - --batching_parameters_file=/config/batching.config
      - --monitoring_config_file=/config/monitoring.config
    environment:
      # oneDNN compiles a kernel for each new shape, and a search meets one at every step.
      TF_ENABLE_ONEDNN_OPTS: "0"
    # The server has no authentication, so only this machine may reach it. Put a proxy in front to open it.
    ports:
      - 127.0.0.1:8500:8500
      - 127.0.0.1:8501:8501
    volumes:
      - type: bind
        source: ${MODEL_DIR:?set it to the folder that holds the numbered versions}
        target: /models/translator
        read_only: true
      # The folder is mounted, since a mounted file would not follow an editor that saves by renaming.
      - ./config:/config:ro
    healthcheck:
      # The image has bash, but no curl.
      test:
        - CMD
        - bash
        - -c
        - >-
          exec 3<>/dev/tcp/127.0.0.1/8501 &&
          printf 'GET /v1/models/translator HTTP/1.0\r\n\r\n' >&3 &&
          grep -q '"AVAILABLE"' <&3
      interval: 10s
      timeout: 5s
      start_period: 120s
    restart: unless-stopped
