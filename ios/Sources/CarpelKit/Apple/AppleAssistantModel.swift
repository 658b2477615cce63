#if canImport(FoundationModels)
    import CarpelBindings
    import Foundation
    import FoundationModels

    /// Apple's on-device model, as the built-in assistant's. Carpel makes the calls that the model
    /// asks for, with their approval, audit log and history.
    @available(iOS 26, macOS 26, *)
    public final class AppleAssistantModel: AssistantModel {
        private let model: SystemLanguageModel

        public init(model: SystemLanguageModel = .default) {
            self.model = model
        }

        /// Throws, with the reason, while the device has no model that is ready.
        public func describe() throws -> ModelInfo {
            if let reason = obstacle { throw HostError.Failed(reason: reason) }
            // Swift 6.3 comes with the first SDK that tells the size.
            #if compiler(>=6.3)
                let tokens = Int32(clamping: model.contextSize)
            #else
                let tokens: Int32 = 4096
            #endif
            return ModelInfo(id: "apple-on-device", contextTokens: tokens, callsTools: true)
        }

        /// Each request has a session of its own, since Carpel decides what the context holds.
        public func generate(request: ModelRequest, output: ModelOutput) async throws {
            let plan = try SessionPlan(request)
            let tools = try plan.tools.map { declared -> any Tool in
                try declared.tool { json in
                    _ = output.toolCall(name: declared.name, argumentsJson: json)
                    throw CallReported()
                }
            }
            let session = LanguageModelSession(
                model: model, tools: tools, transcript: try plan.transcript(with: tools))
            let options = GenerationOptions(
                temperature: request.temperature,
                maximumResponseTokens: request.maxTokens.map { Int($0) })
            var snapshots = Snapshots()
            do {
                let stream = session.streamResponse(to: plan.prompt, options: options)
                for try await snapshot in stream {
                    try output.write(snapshots.addition(in: snapshot.content))
                }
            } catch {
                let cause = (error as? LanguageModelSession.ToolCallError)?.underlyingError ?? error
                if cause is CallReported { return }
                throw HostError.Failed(reason: cause.localizedDescription)
            }
        }

        private var obstacle: String? {
            switch model.availability {
            case .available: nil
            case .unavailable(.deviceNotEligible): "this device has no Apple Intelligence"
            case .unavailable(.appleIntelligenceNotEnabled): "Apple Intelligence is switched off"
            case .unavailable: "Apple's model is not ready"
            }
        }
    }

    /// A session would run its tools itself. This ends it once the call is passed to Carpel, and
    /// the next request has the result.
    private struct CallReported: Error {}

    @available(iOS 26, macOS 26, *)
    extension SessionPlan {
        fileprivate func transcript(with tools: [any Tool]) throws -> Transcript {
            var entries = try history.map(entry)
            if !instructions.isEmpty || !tools.isEmpty {
                let opening = Transcript.Instructions(
                    segments: segments(instructions),
                    toolDefinitions: tools.map { Transcript.ToolDefinition(tool: $0) })
                entries.insert(.instructions(opening), at: 0)
            }
            return Transcript(entries: entries)
        }

        private func entry(_ planned: Entry) throws -> Transcript.Entry {
            switch planned {
            case .prompt(let text): return .prompt(Transcript.Prompt(segments: segments(text)))
            case .response(let text):
                return .response(Transcript.Response(assetIDs: [], segments: segments(text)))
            case .calls(let calls):
                let made = try calls.map { call in
                    Transcript.ToolCall(
                        id: call.id, toolName: call.name,
                        arguments: try GeneratedContent(json: call.argumentsJson))
                }
                return .toolCalls(Transcript.ToolCalls(made))
            case .result(let id, let tool, let text):
                return .toolOutput(
                    Transcript.ToolOutput(id: id, toolName: tool, segments: segments(text)))
            }
        }

        private func segments(_ text: String) -> [Transcript.Segment] {
            text.isEmpty ? [] : [.text(Transcript.TextSegment(content: text))]
        }
    }
#endif
