package org.tensorflow.lite;

import java.nio.ByteBuffer;
import java.util.Map;

/** The declarations of LiteRT's Java API that the Android example uses. They only let it compile. */
public final class Interpreter implements AutoCloseable {
  public static class Options {
    public native Options setNumThreads(int numThreads);
  }

  public Interpreter(ByteBuffer byteBuffer, Options options) {}

  public native void runSignature(Map<String, Object> inputs, Map<String, Object> outputs, String signatureKey);

  public native Tensor getOutputTensorFromSignature(String outputName, String signatureKey);

  @Override
  public native void close();
}
