import CarpelBindings

/// A turn begins when a loop asks for its first event. Cancelling that loop's task, or leaving the
/// loop early, cancels the turn. Iterate over it once.
extension ChatTurn: AsyncSequence {
    public typealias Element = TurnEvent

    public final class AsyncIterator: AsyncIteratorProtocol {
        private let turn: ChatTurn

        fileprivate init(_ turn: ChatTurn) { self.turn = turn }

        deinit { turn.cancel() }

        public func next() async throws -> TurnEvent? {
            do {
                return try await turn.next()
            } catch {
                turn.cancel()
                throw error
            }
        }
    }

    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(self) }
}
