// Neither compiled nor run: it was written against the source of LiteRT's Swift API. See docs/phones.md.
import Foundation
import TensorFlowLite

struct Translation: Sendable {
  enum Status: Int32, Sendable { case ok, tooLong, invalid, reachedLimit }

  let text: String
  let score: Float
  let status: Status
}

/// Translates any text. It is an actor because an interpreter is not thread-safe.
///
///     let translator = try Translator(modelPath: Bundle.main.path(forResource: "zh-en", ofType: "tflite")!)
///     try await translator.translate("我喜欢猫。").text
actor Translator {
  /// JSON with the languages, the limits and the format version.
  let metadata: Data
  private let runner: SignatureRunner

  /// Loading by path maps the file into memory.
  init(modelPath: String) throws {
    var options = Interpreter.Options()
    options.threadCount = 1
    let interpreter = try Interpreter(modelPath: modelPath, options: options)
    let about = try interpreter.signatureRunner(with: "metadata")
    try about.invoke(with: [:])
    metadata = try about.output(named: "json").data
    runner = try interpreter.signatureRunner(with: "translate")
  }

  func translate(_ sentence: String) throws -> Translation {
    if sentence.isEmpty { return Translation(text: "", score: 0, status: .ok) }
    let bytes = Data(sentence.utf8)
    try runner.resizeInput(named: "text", toShape: [bytes.count])
    try runner.invoke(with: ["text": bytes])
    let score = try runner.output(named: "score").data.withUnsafeBytes { $0.loadUnaligned(as: Float.self) }
    let code = try runner.output(named: "status").data.withUnsafeBytes { $0.loadUnaligned(as: Int32.self) }
    return Translation(text: try translation(), score: score, status: Translation.Status(rawValue: code) ?? .invalid)
  }

  private func translation() throws -> String {
    do {
      return String(decoding: try runner.output(named: "translation").data, as: UTF8.self)
    } catch SignatureRunnerError.allocateTensorsRequired {
      return ""  // A tensor of no bytes may have no buffer, which the API reports with this error.
    }
  }
}
