import CarpelBindings

extension Carpel {
    /// As `addTool(tool:handler:)`, with a closure for the handler.
    public func addTool(
        _ tool: AppTool,
        run: @escaping @Sendable (AppToolCall, ToolProgressReporter) async throws -> [MessagePart]
    ) throws {
        try addTool(tool: tool, handler: ClosureHandler(run: run))
    }
}

private final class ClosureHandler: ToolHandler {
    typealias Run = @Sendable (AppToolCall, ToolProgressReporter) async throws -> [MessagePart]
    private let run: Run

    init(run: @escaping Run) { self.run = run }

    func call(call: AppToolCall, progress: ToolProgressReporter) async throws -> [MessagePart] {
        try await run(call, progress)
    }
}
