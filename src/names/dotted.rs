//! The names of Go and Zig, whose paths are joined by dots.

/// A path without receivers' brackets and generic arguments, such as `net/http.Server.Serve`.
pub struct Dotted {
    path: String,
    package_len: usize,
}

impl Dotted {
    pub fn parse(name: &str) -> Option<Self> {
        let name = name.strip_prefix("type:.eq.").unwrap_or(name);
        let is_mangled = ["_Z", "_R", "__"].iter().any(|start| name.starts_with(start));
        if is_mangled || !name.contains('.') || name.contains("::") {
            return None;
        }
        let (mut path, mut depth) = (String::new(), 0_usize);
        for character in name.chars() {
            match character {
                // A receiver, as in `(*Server)`, is a part of the path.
                '(' | '*' if depth == 0 && (path.is_empty() || path.ends_with('.')) => {}
                '(' | '[' => depth += 1,
                ')' | ']' => depth = depth.saturating_sub(1),
                _ if depth > 0 => {}
                ' ' | '"' | '@' | ':' | '+' => return None,
                _ => path.push(character),
            }
        }
        let last_folder = path.rfind('/').unwrap_or(0);
        let package_len = last_folder + path[last_folder..].find('.')?;
        (package_len > 0).then_some(Self { path, package_len })
    }

    pub fn package(&self) -> &str {
        &self.path[..self.package_len]
    }

    /// A closure, which Go calls `func1`, belongs where its function does.
    pub fn namespace(&self) -> &str {
        let is_closure = |part: &str| {
            let word = part.trim_end_matches(|c: char| c.is_ascii_digit());
            word.len() < part.len() && ["", "func", "gowrap", "deferwrap"].contains(&word)
        };
        let mut path = self.path.as_str();
        while let Some((outer, last)) =
            path.rsplit_once('.').filter(|_| path.len() > self.package_len)
        {
            path = outer;
            if !is_closure(last) {
                break;
            }
        }
        path
    }

    pub fn whole(&self) -> &str {
        &self.path
    }
}
