#if canImport(FoundationModels)
    import FoundationModels

    @available(iOS 26, macOS 26, *)
    extension ToolDeclaration {
        /// `run` gets a call's arguments as JSON, and gives its result.
        func tool(run: @escaping @Sendable (String) async throws -> String) throws -> any Tool {
            let schema = try GenerationSchema(
                root: parameters.dynamic(named: name), dependencies: [])
            return DeclaredTool(name: name, description: description, parameters: schema, run: run)
        }
    }

    @available(iOS 26, macOS 26, *)
    private struct DeclaredTool: Tool {
        let name: String
        let description: String
        let parameters: GenerationSchema
        let run: @Sendable (String) async throws -> String

        func call(arguments: GeneratedContent) async throws -> String {
            try await run(arguments.jsonString)
        }
    }

    @available(iOS 26, macOS 26, *)
    extension ToolSchema {
        /// No two types in a schema may share a name, so each is named by its path.
        fileprivate func dynamic(named name: String) -> DynamicGenerationSchema {
            let value = withoutNull(named: name)
            // Swift 6.3 comes with the first SDK that has a schema for null.
            #if compiler(>=6.3)
                if isNullable, #available(iOS 26.4, macOS 26.4, *) {
                    let choices = [value, DynamicGenerationSchema.null]
                    return DynamicGenerationSchema(name: "\(name).orNull", anyOf: choices)
                }
            #endif
            return value
        }

        private func withoutNull(named name: String) -> DynamicGenerationSchema {
            switch shape {
            case .text: return DynamicGenerationSchema(type: String.self)
            case .integer: return DynamicGenerationSchema(type: Int.self)
            case .number: return DynamicGenerationSchema(type: Double.self)
            case .boolean: return DynamicGenerationSchema(type: Bool.self)
            case .choice(let choices): return DynamicGenerationSchema(name: name, anyOf: choices)
            case .array(let item):
                return DynamicGenerationSchema(arrayOf: item.dynamic(named: "\(name).item"))
            case .anyOf(let variants):
                let choices = variants.enumerated().map { $1.dynamic(named: "\(name).\($0)") }
                return DynamicGenerationSchema(name: name, anyOf: choices)
            case .object(let properties):
                let members = properties.map { property in
                    DynamicGenerationSchema.Property(
                        name: property.name, description: property.schema.description,
                        schema: property.schema.dynamic(named: "\(name).\(property.name)"),
                        isOptional: !property.isRequired)
                }
                return DynamicGenerationSchema(name: name, properties: members)
            }
        }
    }
#endif
