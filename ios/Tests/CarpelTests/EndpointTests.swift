import CarpelKit
import Foundation
import XCTest

final class EndpointTests: StoreTestCase {
    func testWordsArriveWhileTheServerIsStillWriting() async throws {
        let (heard, request) = (DispatchSemaphore(value: 0), Shared(""))
        let server = endpoint { received, send in
            request.change { $0 = received }
            send("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
            send(#"data: {"choices":[{"delta":{"content":"Hel"}}]}"# + "\n\n")
            heard.wait()
            let last = #"data: {"choices":[{"delta":{"content":"lo"},"finish_reason":"length"}]}"#
            send(last + "\n\ndata: [DONE]\n\n")
        }
        let carpel = try await open(CarpelOptions(chatEndpoint: server))
        try carpel.setModelOptions(
            options: ModelOptions(headers: ["x-team": "blue"], bodyJson: #"{"seed":7}"#))
        var events: [TurnEvent] = []
        for try await event in try carpel.conversation(id: "c1").stream(text: "Hi") {
            events.append(event)
            heard.signal()
        }
        expect(
            events,
            [.text(text: "Hel"), .text(text: "lo"), .finished(answer: "Hello", reason: .length)])
        expect(header("x-team", in: request.value), "blue")
        expect(request.value, contains: #""seed":7"#)
        expect(request.value, contains: #""stream":true"#)
    }

    func testABusyServerIsAskedAgainWithinBoundsAndNothingIsStoredTwice() async throws {
        let statuses = Shared([429, 200, 503, 503, 401])
        let server = endpoint { _, send in
            let status = statuses.change { $0.removeFirst() }
            let refusal = response("{}", status: status, headers: ["Retry-After: 0"])
            send(status == 200 ? completion(#"{"content":"Done"}"#) : refusal)
        }
        let options = CarpelOptions(chatEndpoint: server, modelOptions: ModelOptions(maxRetries: 1))
        let chat = try await open(options).conversation(id: "c1")
        guard case .retrying(let busy, let wait) = try await chat.stream(text: "Hi").all().first
        else { return XCTFail("the request was not repeated") }
        expect(busy.httpStatus, 429)
        expect(wait, 0)
        expect(try await chat.texts(), ["Hi", "Done"])
        for status: Int32 in [503, 401] {
            expect(try await failure { try await chat.send(text: "Hi") }.details.httpStatus, status)
        }
        expect(statuses.value, [])
    }
}
