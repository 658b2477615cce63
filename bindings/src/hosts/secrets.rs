//! The platform's store for secrets.

use super::interfaces;

interfaces! {
    /// Keeps secret settings, for example in the Keychain or under a Keystore key.
    trait SecretStore {
        /// Gives a secret, or nothing if there is none. A locked store must throw instead.
        async fn get(&self, key: String) -> Result<Option<String>, HostError>;
        /// Saves a secret.
        async fn set(&self, key: String, value: String) -> Result<(), HostError>;
        /// Deletes a secret, if it exists.
        async fn delete(&self, key: String) -> Result<(), HostError>;
    }
}
