use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

/// A JSON number: an exact integer from `i64::MIN` to `u64::MAX`, or else a 64-bit float.
///
/// A whole float up to 2^53 is the same number as the integer, so `5.0` prints as `5`.
#[derive(Clone, Copy)]
pub struct Number(Repr);

#[derive(Clone, Copy)]
enum Repr {
    Int(i64),
    /// Above `i64::MAX`.
    Large(u64),
    Float(f64),
}

/// Up to here, every integer is a float.
const EXACT_FLOATS: f64 = (1_u64 << 53) as f64;

impl Number {
    /// The number, if it is an integer that fits.
    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        if let Repr::Int(value) = self.0 { Some(value) } else { None }
    }

    /// The number, if it is an integer that fits.
    #[inline]
    pub fn as_u64(self) -> Option<u64> {
        self.as_i128()?.try_into().ok()
    }

    /// The number, if it is an exact integer.
    #[inline]
    pub fn as_i128(self) -> Option<i128> {
        match self.0 {
            Repr::Int(value) => Some(value.into()),
            Repr::Large(value) => Some(value.into()),
            Repr::Float(_) => None,
        }
    }

    /// The nearest float.
    #[inline]
    pub fn as_f64(self) -> f64 {
        match self.0 {
            Repr::Int(value) => value as f64,
            Repr::Large(value) => value as f64,
            Repr::Float(value) => value,
        }
    }

    /// What JSON holds in place of a number that it cannot write: nothing for NaN, and the
    /// largest float for infinity.
    #[inline]
    pub fn finite(self) -> Option<Self> {
        match self.0 {
            Repr::Float(value) if value.is_nan() => None,
            Repr::Float(value) => Some(Self(Repr::Float(value.clamp(f64::MIN, f64::MAX)))),
            _ => Some(self),
        }
    }

    /// Whether it is a float whose shortest digits may read back as another, exact integer.
    pub(super) fn prints_as_integer(self) -> bool {
        matches!(self.0, Repr::Float(value) if (EXACT_FLOATS..2e19).contains(&value.abs()))
    }

    /// The integer part. It settles a tie between numbers that round to the same float.
    #[inline]
    fn whole(self) -> i128 {
        self.as_i128().unwrap_or_else(|| self.as_f64() as i128)
    }
}

impl From<f64> for Number {
    #[inline]
    fn from(value: f64) -> Self {
        let whole = value.abs() <= EXACT_FLOATS && (value as i64) as f64 == value;
        Self(if whole { Repr::Int(value as i64) } else { Repr::Float(value) })
    }
}

/// Beyond 64 bits, the nearest float.
impl From<i128> for Number {
    #[inline]
    fn from(value: i128) -> Self {
        Self(match (i64::try_from(value), u64::try_from(value)) {
            (Ok(value), _) => Repr::Int(value),
            (_, Ok(value)) => Repr::Large(value),
            _ => Repr::Float(value as f64),
        })
    }
}

macro_rules! from_integer {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Number {
            #[inline]
            fn from(value: $integer) -> Self {
                Self::from(value as i128)
            }
        }
    )*};
}
from_integer!(i32, i64, u16, u32, u64, usize);

/// NaN is below every other number and equal to itself.
impl Ord for Number {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Repr::Int(left), Repr::Int(right)) = (self.0, other.0) {
            return left.cmp(&right);
        }
        let (left, right) = (self.as_f64(), other.as_f64());
        let rough = left.partial_cmp(&right).unwrap_or_else(|| right.is_nan().cmp(&left.is_nan()));
        rough.then_with(|| self.whole().cmp(&other.whole()))
    }
}

impl PartialOrd for Number {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let float = self.as_f64();
        (self.whole(), if float.is_nan() { 0 } else { float.to_bits() }).hash(state);
    }
}

/// As jq prints it: the shortest digits that read back the same.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(integer) = self.as_i128() {
            return write!(f, "{integer}");
        }
        let Some(float) = self.finite().map(Self::as_f64) else { return f.write_str("null") };
        let scientific = format!("{float:e}");
        let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
        let exponent: i32 = exponent.parse().unwrap_or(0);
        let count = digits.bytes().filter(u8::is_ascii_digit).count() as i32;
        if exponent < -4 || exponent >= count + 15 {
            write!(f, "{digits}e{exponent:+03}")
        } else {
            write!(f, "{float}")
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
