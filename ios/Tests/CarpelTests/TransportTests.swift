import CarpelKit
import Foundation
import XCTest

/// Answers for `api.test` with a chunk for each step, and hands other requests back.
private final class Scripted: StreamingTransport, HttpBody {
    let steps: Shared<[String]>
    let events = AsyncStream<String>.makeStream()

    init(_ steps: String...) { self.steps = Shared(steps.reversed()) }

    func start(request: HttpRequest) -> HttpStream? {
        request.url.hasPrefix("https://api.test/") ? HttpStream(status: 200, body: self) : nil
    }

    func chunk() async throws -> Data? {
        let step = steps.change { $0.popLast() }
        if step == "fail" { throw TestError(description: "the line dropped") }
        if step == "stall" {
            events.continuation.yield("stalled")
            try await Task.sleep(nanoseconds: 60_000_000_000)
        }
        return step.map { Data($0.utf8) }
    }

    func dispose() { events.continuation.yield("disposed") }

    func nextEvent() async -> String? { await events.stream.first { _ in true } }
}

final class TransportTests: StoreTestCase {
    private func probeThrough(_ transport: Scripted) async throws -> Plugin {
        let plugin = try await open(CarpelOptions(streamingTransport: transport)).add()
        _ = try await plugin.saveSettings(values: ["server": "https://api.test"])
        try await plugin.grant(name: "host:api.test")
        return plugin
    }

    func testABodyIsPulledToItsEndAndAnotherRequestIsHandedBack() async throws {
        let transport = Scripted("[1,", "", "2]")
        let plugin = try await probeThrough(transport)
        expect(try await plugin.download(), #"{"answer":[1,2],"retries":2}"#)
        expect(await transport.nextEvent(), "disposed")

        _ = try await plugin.saveSettings(values: ["server": serve { _ in "3" }])
        try await plugin.grant(name: "host:127.0.0.1")
        expect(try await plugin.download(), #"{"answer":3,"retries":2}"#)
    }

    func testCancellingACallDisposesOfItsBody() async throws {
        let transport = Scripted("[1,", "stall")
        let plugin = try await probeThrough(transport)
        let call = Task { try await plugin.download() }
        expect(await transport.nextEvent(), "stalled")
        call.cancel()
        expect(await transport.nextEvent(), "disposed")
    }

    func testABodyThatThrowsFailsItsCall() async throws {
        let transport = Scripted("[1,", "fail")
        let plugin = try await probeThrough(transport)
        let error = try await failure { try await plugin.download() }
        expect(error.code, "host_failed")
        expect(error.reason, contains: "the line dropped")
        expect(await transport.nextEvent(), "disposed")
    }
}
