import CarpelKit
import Foundation
import XCTest

final class NumberTests: XCTestCase {
    func testAnUnsignedNumberThatIsTooLargeForItsFieldBecomesTheLargestThatFits() throws {
        let ones = Data(repeating: 0xFF, count: 8)
        var buffer = (data: ones + Data([0, 0, 0, 7]), offset: 0)
        let usage = try FfiConverterTypeTokenUsage.read(from: &buffer)
        XCTAssertEqual(usage, TokenUsage(inputTokens: .max, outputTokens: .max, cachedTokens: 7))
        buffer = (data: ones + Data([0]), offset: 0)
        let progress = try FfiConverterTypeDownloadProgress.read(from: &buffer)
        XCTAssertEqual(progress, DownloadProgress(receivedBytes: .max, totalBytes: nil))
    }
}
