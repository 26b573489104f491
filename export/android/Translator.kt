// Not run on a device: it was compiled against stubs of LiteRT's Java API. See docs/phones.md.
package translator

import java.io.FileDescriptor
import java.io.FileInputStream
import java.nio.FloatBuffer
import java.nio.IntBuffer
import java.nio.channels.FileChannel
import org.tensorflow.lite.Interpreter
import org.tensorflow.lite.Tensor

/** In the order of the model's status codes, 0 to 3. */
enum class Status { OK, TOO_LONG, INVALID, REACHED_LIMIT }

data class Translation(val text: String, val score: Float, val status: Status)

/**
 * Maps the model into memory and translates any text. Use it off the main thread:
 *
 *     val translator = assets.openFd("zh-en.tflite").use { Translator(it.fileDescriptor, it.startOffset, it.length) }
 *     translator.translate("我喜欢猫。").text
 */
class Translator(file: FileDescriptor, offset: Long, length: Long) : AutoCloseable {
    private val interpreter = Interpreter(
        FileInputStream(file).channel.map(FileChannel.MapMode.READ_ONLY, offset, length),
        Interpreter.Options().setNumThreads(1)
    )
    private val output = interpreter.getOutputTensorFromSignature("translation", "translate")

    /** JSON. `runSignature` refuses a signature with no input, but this output is a constant and needs no run. */
    val metadata: String = read(interpreter.getOutputTensorFromSignature("json", "metadata"))

    /** An interpreter is not thread-safe, so calls take turns. */
    @Synchronized
    fun translate(sentence: String): Translation {
        // The Java API refuses an empty array, and toByteArray would turn a lone surrogate into "?".
        if (sentence.isEmpty()) return Translation("", 0f, Status.OK)
        if (!Charsets.UTF_8.newEncoder().canEncode(sentence)) return Translation("", 0f, Status.INVALID)
        val score = FloatBuffer.allocate(1)
        val status = IntBuffer.allocate(1)
        // An array resizes the input, where a ByteBuffer would not. The translation's size is known only afterwards.
        interpreter.runSignature(
            mapOf<String, Any>("text" to sentence.toByteArray(Charsets.UTF_8)),
            mapOf<String, Any>("score" to score, "status" to status),
            "translate"
        )
        return Translation(read(output), score.get(0), Status.values()[status.get(0)])
    }

    @Synchronized
    override fun close() = interpreter.close()

    // A tensor of no bytes may have no buffer.
    private fun read(tensor: Tensor): String =
        if (tensor.numBytes() == 0) "" else Charsets.UTF_8.decode(tensor.asReadOnlyBuffer()).toString()
}
