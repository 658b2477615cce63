/// Turns a stream of snapshots, each the whole text so far, into the pieces that they add.
struct Snapshots {
    /// Scalars, since a later one can join the last character, as in an emoji or an accent.
    private var given: [Unicode.Scalar] = []

    /// What was given cannot be taken back, so a revised text goes on from where it differs.
    mutating func addition(in snapshot: String) -> String {
        // Apple's stream says "null" while the model is calling a tool.
        if given.isEmpty && snapshot == "null" { return "" }
        var scalars = Array(snapshot.unicodeScalars)
        // A character that is not whole yet.
        while scalars.last == "\u{FFFD}" { scalars.removeLast() }
        let common = zip(given, scalars).prefix { $0 == $1 }.count
        guard common < scalars.count else { return "" }
        given = scalars
        return String(String.UnicodeScalarView(scalars[common...]))
    }
}
