import Foundation

/// The shape of one value, in the terms that Apple's model decodes under.
struct ToolSchema: Equatable, Sendable {
    indirect enum Shape: Equatable, Sendable {
        case text, integer, number, boolean
        case choice([String])
        case array(ToolSchema)
        case object([Property])
        case anyOf([ToolSchema])
    }

    struct Property: Equatable, Sendable {
        let name: String
        let schema: ToolSchema
        let isRequired: Bool
    }

    var shape: Shape
    /// The author's words, and then the rules that the shape cannot hold.
    var description: String?
    var isNullable = false
}

extension ToolSchema {
    private static let toldKeywords = [
        "format", "default", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
        "minLength", "maxLength", "minItems", "maxItems", "uniqueItems",
    ]

    /// Reads a JSON Schema that the core has cleared of references and tuples.
    init(_ schema: [String: Any]) {
        let choices = schema["enum"] as? [Any] ?? schema["const"].map { [$0] } ?? []
        let variants = (schema["anyOf"] ?? schema["oneOf"]) as? [[String: Any]] ?? []
        let types = Self.types(of: schema)
        let rules = Self.toldKeywords.compactMap { key in schema[key].map { "\(key): \(json($0))." }
        }
        var notes = [schema["description"] as? String] + rules

        let values = choices.filter { !($0 is NSNull) }
        var options: [ToolSchema]
        if let words = values as? [String], !words.isEmpty {
            options = [ToolSchema(shape: .choice(words))]
        } else if !values.isEmpty {
            notes.append("One of \(json(values)).")
            let kinds = types.isEmpty ? values.map(Self.kind) : types
            options = kinds.compactMap { Self.option($0, in: schema) }
        } else if !variants.isEmpty {
            let shared = schema.filter { ["type", "items"].contains($0.key) }
            options = variants.filter { Self.types(of: $0) != ["null"] }
                .map { ToolSchema($0.merging(shared) { own, _ in own }) }
        } else {
            let kinds = types.isEmpty ? ["string", "number", "boolean"] : types
            options = kinds.compactMap { Self.option($0, in: schema) }
        }
        isNullable =
            values.count < choices.count || options.contains(where: \.isNullable)
            || schema["nullable"] as? Bool == true
            || ([schema] + variants).contains { Self.types(of: $0).contains("null") }

        // Only a property has a description, so those of its variants and items move up.
        description = sentences(notes + options.map(\.description))
        var shapes: [Shape] = []
        for option in options where !shapes.contains(option.shape) { shapes.append(option.shape) }
        options = shapes.map { ToolSchema(shape: $0) }
        shape = options.count > 1 ? .anyOf(options) : shapes.first ?? .text
    }

    static func properties(of schema: [String: Any]) -> [Property] {
        let required = schema["required"] as? [String] ?? []
        let all = schema["properties"] as? [String: [String: Any]] ?? [:]
        // A dictionary loses their order, and the same tools should give the same prompt.
        return all.sorted { $0.key < $1.key }.map {
            Property(name: $0, schema: ToolSchema($1), isRequired: required.contains($0))
        }
    }

    private static func types(of schema: [String: Any]) -> [String] {
        if let name = schema["type"] as? String { return [name] }
        if let names = schema["type"] as? [String] { return names }
        return schema["properties"] != nil ? ["object"] : schema["items"] != nil ? ["array"] : []
    }

    private static func kind(of value: Any) -> String {
        let text = json(value)
        if Bool(text) != nil { return "boolean" }
        return Int(text) != nil ? "integer" : Double(text) != nil ? "number" : "string"
    }

    private static func option(_ type: String, in schema: [String: Any]) -> ToolSchema? {
        switch type {
        case "null": return nil
        case "integer": return ToolSchema(shape: .integer)
        case "number": return ToolSchema(shape: .number)
        case "boolean": return ToolSchema(shape: .boolean)
        case "array":
            let item = ToolSchema(schema["items"] as? [String: Any] ?? [:])
            let bare = ToolSchema(shape: item.shape, isNullable: item.isNullable)
            return ToolSchema(
                shape: .array(bare), description: item.description.map { "Each item: " + $0 })
        case "object":
            let members = properties(of: schema)
            guard members.isEmpty else { return ToolSchema(shape: .object(members)) }
            // Apple's schemas have no open object. The core parses text that stands in its place.
            let values = (schema["additionalProperties"] as? [String: Any]).map {
                "Each value fits \(json($0))."
            }
            return ToolSchema(
                shape: .text, description: sentences(["Write an object as JSON text.", values]))
        default: return ToolSchema(shape: .text)
        }
    }
}

/// Gives nothing if none of them says anything.
func sentences(_ texts: [String?]) -> String? {
    let said = texts.compactMap { $0 }.filter { !$0.isEmpty }
    return said.isEmpty ? nil : said.joined(separator: " ")
}

private func json(_ value: Any) -> String {
    let options: JSONSerialization.WritingOptions = [
        .fragmentsAllowed, .sortedKeys, .withoutEscapingSlashes,
    ]
    let data = try? JSONSerialization.data(withJSONObject: value, options: options)
    return String(decoding: data ?? Data(), as: UTF8.self)
}
