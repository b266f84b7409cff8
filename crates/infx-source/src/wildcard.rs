//! Patterns in which only `*` is special, as in a changelog's `config-keys` and in waivers.

/// Whether `text` fits `pattern`, in which `*` stands for any text, even none.
///
/// ```
/// use infx_source::wildcard::matches;
///
/// for pattern in ["a-b.c", "*", "a*", "*c", "a**c", "a-*b*.c", "*-*.*", "a-b.c*"] {
///     assert!(matches(pattern, "a-b.c"), "{pattern}");
/// }
/// for pattern in ["", "a", "a?b.c", "[a]-b.c", "a.b*", "a-b*b.c", "*.*-*"] {
///     assert!(!matches(pattern, "a-b.c"), "{pattern}");
/// }
/// ```
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}
