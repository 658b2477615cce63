import CarpelKit
import Foundation
import XCTest

private let appsWords = "See where you are"

private final class Ability: AbilityHandler {
    typealias Work = @Sendable (AbilityRequest) async throws -> String
    let work: Work

    init(_ work: @escaping Work) { self.work = work }

    func answer(request: AbilityRequest) async throws -> String {
        try await work(request)
    }
}

private final class AgreeingUser: GrantApprover {
    let questions = Shared<[GrantRequest]>([])

    func approve(request: GrantRequest) -> Approval {
        questions.change { $0.append(request) }
        return .allow
    }
}

final class AbilityTests: StoreTestCase {
    /// The probe, whose `echo` tool passes its text to the ability `location`.
    private func addLocator(to carpel: Carpel) async throws -> Plugin {
        try await carpel.add(probe) {
            $0.replacingOccurrences(
                of: "return text;", with: "return carpel.abilities.call('location', text);")
        }
    }

    func testAPluginCallsAnAbilityOnceTheUserHasAgreedToTheAppsWords() async throws {
        let (user, requests) = (AgreeingUser(), Shared<[AbilityRequest]>([]))
        let carpel = try await open(CarpelOptions(grantApprover: user))
        let plugin = try await addLocator(to: carpel)
        let location = Ability { request in
            requests.change { $0.append(request) }
            return #"{"city":"Oslo"}"#
        }
        try carpel.setAbility(name: "location", description: appsWords, handler: location)

        let result = try await plugin.call(tool: "echo", argumentsJson: #"{"text":"exact"}"#)
        expect(result, #"{"city":"Oslo"}"#)
        let question = GrantRequest(
            pluginId: "test.probe", pluginName: "Probe", grant: "app:location",
            description: appsWords)
        expect(user.questions.value, [question])
        let request = AbilityRequest(
            ability: "location", pluginId: "test.probe", inputJson: #""exact""#)
        expect(requests.value, [request])
        let grants = try await plugin.grants()
        let granted = Grant(name: "app:location", state: .granted, description: appsWords)
        XCTAssert(grants.contains(granted))

        try await plugin.revoke(name: "app:location")
        expect(try await failure { try await plugin.call(tool: "echo") }.code, "not_granted")
        carpel.removeAbility(name: "location")
        expect(try await failure { try await plugin.call(tool: "echo") }.code, "not_available")
    }

    func testAHandlerThatThrowsFailsThatCallAloneAndNoneCanCallThePluginThatWaits() async throws {
        let carpel = try await open()
        let plugin = try await addLocator(to: carpel)
        try await plugin.grant(name: "app:location")
        let throwing = Ability { _ in throw TestError(description: "no signal") }
        try carpel.setAbility(name: "location", description: appsWords, handler: throwing)
        let error = try await failure { try await plugin.call(tool: "echo") }
        expect(error.code, "host_failed")
        expect(error.reason, contains: "no signal")

        let reentering = Ability { _ in
            let refusal = try await failure { try await plugin.call(tool: "echo") }
            return "\"\(refusal.code)\""
        }
        try carpel.setAbility(name: "location", description: appsWords, handler: reentering)
        expect(try await plugin.call(tool: "echo"), #""reentrant_call""#)
    }
}
