#if canImport(FoundationModels)
    import CarpelBindings
    import FoundationModels

    @available(iOS 26, macOS 26, *)
    extension Conversation {
        /// The plugins' tools, for a `LanguageModelSession`. Calls go through `call`, with its
        /// approval and audit log.
        public func foundationModelsTools(limits: ContextLimits) async throws -> [any Tool] {
            try await toolDeclarations(limits: limits).map { declared -> any Tool in
                PluginTool(
                    name: declared.name, description: declared.description,
                    parameters: try declared.generationSchema(),
                    conversation: self, limits: limits)
            }
        }
    }

    @available(iOS 26, macOS 26, *)
    private struct PluginTool: Tool {
        let name: String
        let description: String
        let parameters: GenerationSchema
        let conversation: Conversation
        let limits: ContextLimits

        func call(arguments: GeneratedContent) async throws -> String {
            let json = arguments.jsonString
            return try await conversation.call(name: name, argumentsJson: json, limits: limits)
                .content
        }
    }
#endif
