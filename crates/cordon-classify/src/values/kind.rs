//! The kinds of labelled value.

use cordon_core::Category;

/// The kind of value that a label introduces, which selects its matcher.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum ValueKind {
    Password,
    /// The label only sometimes precedes a password, so the value must look like one.
    Login,
    Secret,
    /// The label only sometimes precedes a secret, so the value must look random.
    PossibleSecret,
    Pin,
    RecoveryCode,
    RecoveryPhrase,
    Identity,
    Account,
    Card,
    CardCode,
    Wallet,
    Phone,
    /// The label only sometimes precedes a telephone number, so the value must be formatted like one.
    PossiblePhone,
    BirthDate,
    Address,
}

impl ValueKind {
    pub const COUNT: usize = Self::Address as usize + 1;

    pub fn category(self) -> Category {
        match self {
            Self::Password | Self::Login | Self::Secret | Self::PossibleSecret => Category::Credential,
            Self::Pin | Self::RecoveryCode | Self::RecoveryPhrase => Category::Credential,
            Self::Identity => Category::GovernmentId,
            Self::Account | Self::Card | Self::CardCode | Self::Wallet => Category::FinancialAccount,
            Self::Phone | Self::PossiblePhone | Self::BirthDate | Self::Address => Category::Contact,
        }
    }
}
