//! Scalars as result files really hold them: `8`, `8.0` or `"8"`; `true` or `"true"`; absent, `null` or `""`.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, Unexpected, Visitor};
use serde_json::value::RawValue;

/// A value that JSON may spell in more than one way.
pub(crate) trait Scalar: Sized {
    const EXPECTED: &'static str;

    fn from_text(text: &str) -> Option<Self>;

    fn from_number(_: f64) -> Option<Self> {
        None
    }

    fn from_bool(_: bool) -> Option<Self> {
        None
    }
}

impl Scalar for f64 {
    const EXPECTED: &'static str = "a number";

    fn from_text(text: &str) -> Option<Self> {
        text.trim().parse().ok().and_then(Self::from_number)
    }

    fn from_number(number: f64) -> Option<Self> {
        number.is_finite().then_some(number)
    }
}

impl Scalar for u32 {
    const EXPECTED: &'static str = "a whole number";

    fn from_text(text: &str) -> Option<Self> {
        f64::from_text(text).and_then(Self::from_number)
    }

    fn from_number(number: f64) -> Option<Self> {
        (f64::from(number as u32) == number).then_some(number as u32)
    }
}

impl Scalar for bool {
    const EXPECTED: &'static str = "true or false";

    fn from_text(text: &str) -> Option<Self> {
        let is = |words: &[&str]| words.iter().any(|word| text.trim().eq_ignore_ascii_case(word));
        if is(&["true", "1", "yes", "on"]) {
            Some(true)
        } else {
            is(&["false", "0", "no", "off", "none"]).then_some(false)
        }
    }

    fn from_number(number: f64) -> Option<Self> {
        (number == 0.0 || number == 1.0).then_some(number == 1.0)
    }

    fn from_bool(value: bool) -> Option<Self> {
        Some(value)
    }
}

impl Scalar for String {
    const EXPECTED: &'static str = "text";

    fn from_text(text: &str) -> Option<Self> {
        Some(text.trim().to_owned())
    }

    fn from_number(number: f64) -> Option<Self> {
        Some(number.to_string())
    }
}

/// An optional scalar in any of its spellings.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loose<T>(pub Option<T>);

impl<T> Default for Loose<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Loose<T> {
    pub(crate) fn or(self, default: T) -> T {
        self.0.unwrap_or(default)
    }
}

impl<'de, T: Scalar> Deserialize<'de> for Loose<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<T: Scalar> Loose<T> {
    fn accept<E: de::Error>(self, value: Option<T>, found: Unexpected<'_>) -> Result<Self, E> {
        value.map(|value| Self(Some(value))).ok_or_else(|| E::invalid_value(found, &self))
    }
}

impl<T: Scalar> Visitor<'_> for Loose<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self, E> {
        Ok(Self(None))
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Self, E> {
        self.accept(T::from_bool(value), Unexpected::Bool(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Self, E> {
        self.accept(T::from_number(value as f64), Unexpected::Unsigned(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self, E> {
        self.accept(T::from_number(value as f64), Unexpected::Signed(value))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Self, E> {
        self.accept(T::from_number(value), Unexpected::Float(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        if text.trim().is_empty() { Ok(Self(None)) } else { self.accept(T::from_text(text), Unexpected::Str(text)) }
    }
}

/// A component's name, written as `"hicache"` or as `{"name": "hicache", "version": "1"}`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Named(pub Option<String>);

impl<'de> Deserialize<'de> for Named {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Named {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name, or an object with one")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        Ok(Self((!text.is_empty()).then(|| text.to_owned())))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if key == "name" {
                self.0 = map.next_value()?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(self)
    }
}

/// A value that counts as absent if it is of another type, in a file whose other values are still of use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct IfValid<T>(pub Option<T>);

impl<T> Default for IfValid<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for IfValid<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(T::deserialize(<&RawValue>::deserialize(deserializer)?).ok()))
    }
}
