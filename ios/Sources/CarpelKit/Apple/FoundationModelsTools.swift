#if canImport(FoundationModels)
    import CarpelBindings
    import FoundationModels

    @available(iOS 26, macOS 26, *)
    extension Conversation {
        /// The plugins' tools, for a `LanguageModelSession`. Calls go through `call`, with its
        /// approval and audit log.
        public func foundationModelsTools(limits: ContextLimits) async throws -> [any Tool] {
            try await toolDeclarations(limits: limits).map { declared -> any Tool in
                try declared.tool { json in
                    try await self.call(name: declared.name, argumentsJson: json, limits: limits)
                        .content
                }
            }
        }
    }
#endif
