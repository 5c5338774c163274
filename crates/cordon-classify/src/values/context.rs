//! The context words around an unlabelled candidate. Candidates are rare, so their context is scanned on demand.

use std::ops::Range;

use super::word_set::WordSet;
use super::words::get_clause_before;
use crate::text::chars::is_letter;
use crate::text::str_ext::StrExt;

const NEARBY_WINDOW_BYTES: usize = 240;
const CLAUSE_WINDOW_BYTES: usize = 96;
const TITLE_WINDOW_BYTES: usize = 160;

/// Words about secrets. They count anywhere near the candidate.
pub(crate) static SECRET_WORDS: WordSet = WordSet::new(
    "password passwords passwd pass pw pwd pword passphrase passcode secret secrets creds credentials login logins
    logon signin sign-in wifi wlan unlock unlocks unlocked key keys apikey token tokens auth bearer authenticate
    authenticates authentication authorization authorisation oauth hmac sudo vpn passwort kennwort zugang zugangsdaten
    schlüssel contraseña clave senha chave chiave clé mdp identifiants wachtwoord sleutel lösenord hasło klucz heslo
    şifre şifresi parola пароль ключ токен",
);
/// Words about gaining access. They count only in the candidate's own sentence.
pub(crate) static ACCESS_WORDS: WordSet = WordSet::new(
    "user username usr account admin administrator root access log logs logged logging sign signed connect connects
    join joins type typed typing enter entered paste pasted prompt prompted prompts asks opens open locked lock
    rotated revoked reissued regenerated leaked guest network router portal console header temporary temp reset
    sticker whiteboard sticky share shared private confidential encrypted decrypt protected zip api sandbox curl ssh
    ftp sftp smtp imap ldap rdp vnc jdbc odbc sqlplus psql mysql connection getconnection hotspot modem redeem lets usuario
    benutzer utilisateur utente usuário gebruiker anmelden anmeldung acceso accès acesso accesso",
);
/// Things that a short code unlocks, and names for such a code.
pub(crate) static LOCK_WORDS: WordSet = WordSet::new(
    "door doors gate gates alarm keypad lock locks lockbox keybox padlock safe locker garage entry entrance building
    buzzer intercom unlock unlocks disarm disarms lobby storeroom stockroom shutter cabinet cupboard shed keysafe
    barrier voicemail sim otp 2fa mfa sms authenticator texted turnstile laptop till tablet ipad kiosk screenlock puerta
    portal alarma candado cerradura caja porte portail immeuble alarme cadenas coffre entrée tür tor tresor eingang
    schloss zahlenschloss alarmanlage schlüsselkasten cancello cassaforte lucchetto allarme porta portão cofre cadeado
    deur kluis hek dörr dörren porten larm drzwi brama domofon дверь двери домофон домофона сейфа замка",
);
pub(crate) static CHANGE_VERBS: WordSet = WordSet::new("changed set reset reprogrammed updated");
pub(crate) static CODE_WORDS: WordSet = WordSet::new(
    "pin pins code codes combo combination passcode digits código codigo clave codice kombination kod koden kode koodi код",
);
/// Words that identify a random-looking token as public.
pub(crate) static PUBLIC_IDENTIFIER_WORDS: WordSet = WordSet::new(
    "id ids uuid guid ulid ksuid cuid nanoid identifier public pubkey publickey publishable fingerprint thumbprint
    hash hashes hashed digest checksum checksums integrity sha md etag nonce salt cursor commit commits revision rev
    merge merged revert reverted cherry bisect git certificate cert signature cid ipfs dkim verification ssh recipient
    encoded idempotency trace span correlation tracking serial slug transaction txid tx reference ref",
);
/// Words that identify a random-looking token as a resource id, unless a word about secrets is nearby.
pub(crate) static RESOURCE_WORDS: WordSet = WordSet::new(
    "request job run build artifact artefact image container pod cache bucket object file folder doc document sheet
    video record row event message order invoice ticket batch lot parcel shipment barcode label sku part model asset
    sample sequence session tenant project workspace version release branch snapshot backup volume node block contract
    example output input test vector string bytes hex base alphabet coupon promo voucher",
);

/// The text of the candidate's part, and the record's title.
#[derive(Clone, Copy)]
pub(crate) struct CandidateContext<'a> {
    pub text: &'a str,
    pub title: &'a str,
}

impl<'a> CandidateContext<'a> {
    /// Whether one of `words` precedes `span` in the same sentence or line.
    pub fn has_word_before(&self, span: &Range<usize>, words: &WordSet) -> bool {
        contains_context_word(get_clause_before(self.text, span.start, CLAUSE_WINDOW_BYTES), words)
    }

    /// Whether one of `words` is in the same sentence or line as `span`, or in the title.
    pub fn has_word_in_sentence(&self, span: &Range<usize>, words: &WordSet) -> bool {
        let after = self.text.window_after(span.end, CLAUSE_WINDOW_BYTES);
        let rest = after.split('\n').next().and_then(|line| line.split(". ").next()).unwrap_or(after);
        self.has_word_before(span, words)
            || contains_context_word(rest, words)
            || contains_context_word(self.get_title_window(), words)
    }

    /// Whether one of `words` is in the sentences around `span`, or in the title.
    pub fn has_word_nearby(&self, span: &Range<usize>, words: &WordSet) -> bool {
        let windows = [
            self.text.window_before(span.start, NEARBY_WINDOW_BYTES),
            self.text.window_after(span.end, NEARBY_WINDOW_BYTES / 2),
        ];
        windows.into_iter().chain([self.get_title_window()]).any(|window| contains_context_word(window, words))
    }

    fn get_title_window(&self) -> &'a str {
        self.title.window_after(0, TITLE_WINDOW_BYTES)
    }
}

/// Ignores the last word of a placeholder's name, such as `id` in `[government_id:1]`.
fn contains_context_word(text: &str, words: &WordSet) -> bool {
    let mut chunks = text.split_inclusive(|character| !is_letter(character));
    let mut end = 0;
    chunks.any(|chunk| {
        end += chunk.len();
        let is_placeholder = chunk.ends_with(':') && text.byte_at(end).is_ascii_digit();
        !is_placeholder && words.contains(chunk.trim_end_matches(|last| !is_letter(last)))
    })
}
