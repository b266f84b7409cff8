//! Slurm's notation for sets of nodes: `gpu-[01-03,07],login`.

const MAX_NODES: usize = 100_000;

/// Every name in a host list, or `None` if it is malformed.
pub(crate) fn expand(list: &str) -> Option<Vec<String>> {
    let mut names = Vec::new();
    let mut in_brackets = false;
    let separates = |character: char| {
        in_brackets = character == '[' || (in_brackets && character != ']');
        !in_brackets && (character == ',' || character.is_whitespace())
    };
    for pattern in list.split(separates).filter(|pattern| !pattern.is_empty()) {
        names.extend(expand_pattern(pattern)?);
    }
    Some(names)
}

fn expand_pattern(pattern: &str) -> Option<Vec<String>> {
    let mut names = vec![String::new()];
    let mut rest = pattern;
    while let Some((prefix, after)) = rest.split_once('[') {
        let (ranges, suffix) = after.split_once(']')?;
        let numbers = numbers(ranges, MAX_NODES / names.len())?;
        names =
            names.iter().flat_map(|name| numbers.iter().map(move |number| format!("{name}{prefix}{number}"))).collect();
        rest = suffix;
    }
    names.iter_mut().for_each(|name| name.push_str(rest));
    let is_name = |name: &String| name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter));
    names.iter().all(is_name).then_some(names)
}

fn numbers(ranges: &str, limit: usize) -> Option<Vec<String>> {
    let mut numbers = Vec::new();
    for range in ranges.split(',').map(str::trim) {
        let (low, high) = range.split_once('-').unwrap_or((range, range));
        let (width, low, high) = (low.len(), low.parse::<usize>().ok()?, high.parse::<usize>().ok()?);
        if high.checked_sub(low)? >= limit - numbers.len() || width > 20 {
            return None;
        }
        numbers.extend((low..=high).map(|number| format!("{number:0width$}")));
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use super::expand;

    #[test]
    fn ranges_keep_their_padding() {
        assert_eq!(expand("g[08-10,3], login").unwrap(), ["g08", "g09", "g10", "g3", "login"]);
        assert_eq!(expand("r[1-2]n[1-2]x").unwrap(), ["r1n1x", "r1n2x", "r2n1x", "r2n2x"]);
        assert_eq!(expand("").unwrap(), [""; 0]);
    }

    #[test]
    fn malformed_and_enormous_lists_are_refused() {
        for list in ["g[1", "g1]", "g[3-1]", "g[]", "g[a]", "g[0-999999999]", "g[1-999][1-999]", "/etc/hosts", "g*"] {
            assert_eq!(expand(list), None, "{list}");
        }
    }
}
