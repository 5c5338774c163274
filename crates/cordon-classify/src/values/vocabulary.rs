//! Word lists that distinguish a value from the prose around it.

use super::word_set::WordSet;

/// Words that mark the following number or token as harmless.
pub(crate) static HARMLESS_LABELS: WordSet = WordSet::new(
    "order orders ticket tickets invoice invoices inv issue issues bug pr mr case incident inc request req trace
    span build run job task commit commits sha sha1 sha256 sha384 sha512 md5 h1 hash hashes digest checksum
    integrity etag fingerprint thumbprint revision rev version v release tag branch port ports pid uid gid uuid
    guid ulid cid nonce salt iv cursor offset index row rows line lines page pages batch lot serial sku isbn issn
    ean upc gtin barcode imei vin asin doi tracking shipment parcel consignment waybill awb booking confirmation
    reservation reference ref po receipt transaction txn tx txid payment charge quote rma asset model part item
    product article room floor flight error errors errno status exit rfc iso iec cve cwe ghsa timestamp epoch ts
    seed size length count total limit max min timeout public publishable pubkey pub kid tenant project workspace
    channel thread message event correlation meeting webinar block slot height amount balance sum price cost budget
    year since until expires expiry exp ssid host hostname server node pod cluster bucket image container file
    folder doc document sheet video employee staff badge vat company bestellung bestellnummer auftrag rechnung
    rechnungsnummer pedido factura commande facture ordine fattura orcid isni pmid duns imo mmsi mawb hawb",
);

/// Words between a label and its number: `order number 5`, `build no. 5`.
pub(crate) static NUMBER_DESIGNATORS: WordSet =
    WordSet::new("id ids number numbers no nr num nº numero número numéro nummer code");

/// Units and counted nouns, which mark the preceding number as a quantity.
pub(crate) static MEASUREMENT_UNITS: WordSet = WordSet::new(
    "ms ns us µs s sec secs second seconds min mins minute minutes h hr hrs hour hours day days week weeks month
    months year years b kb mb gb tb kib mib gib byte bytes bit bits hz khz mhz ghz px mm cm km kg rows records items
    entries lines files users customers accounts requests calls times tokens characters chars digits iterations
    rounds attempts errors events messages units points people patients numbers cards views ops cycles usd eur gbp
    jpy chf inr dollars euros pounds yen won percent k million billion",
);

/// Words that directly introduce a value.
pub(crate) static COPULAS: WordSet = WordSet::new(
    "is was are were be being it's its s now to as reads becomes remains equals ist lautet war es era est c'est sont
    è é är er on jest je to adalah là это",
);

/// Words that may occur between a label and its value without lowering the proximity below `Stated`.
pub(crate) static FILLER_WORDS: WordSet = WordSet::new(
    "still just currently always simply literally actually also the a number numbers no nr num nº n° numero número
    numéro nummer numer id code word value new my his her their de jetzt ahora maintenant номер",
);

/// Words that end in a full stop without ending the sentence.
pub(crate) static ABBREVIATIONS: WordSet = WordSet::new(
    "no nr num tel mob ph acct acc mr mrs ms dr prof st b o d a c n geb ext approx e g i vs lic ref reg sr sra",
);

/// After a credential label in an identifier, these name metadata of the credential: `token_count`.
pub(crate) static METADATA_SUFFIXES: WordSet = WordSet::new(
    "count counts file files path dir name names id ids url uri endpoint length len size limit limits policy ttl
    type types kind format field fields label prompt hint expiry expires expiration lifetime timeout age reset
    rotation required enabled disabled env var ref arn provider manager store usage budget header prefix suffix
    regex pattern version algorithm alg method mode min max strength error errors changed updated created at index
    stream parser fingerprint checksum server service host port user username cmd command source location scope
    scopes bucket",
);

/// Stems that take digits in technical names: `sha256`, `Argon2id`, `WPA2-PSK`.
pub(crate) static TECHNICAL_STEMS: WordSet = WordSet::new(
    "sha md aes des rsa dsa ecdsa ed curve x p secp prime hs rs es ps hmac hkdf pbkdf pbes pbe argon blake chacha
    salsa poly rc crc pkcs fips tls tlsv ssl sslv ssh oauth saml fido wpa base utf ucs latin iso rfc cve http https
    h ipv ip int uint float u i f win windows macos ios android ubuntu debian rhel centos python py java node log
    ec s k route auth office o m v rev covid scram ntlm ntlmv snmpv krb asn arm aarch amd x86 wasm sqlite postgres
    pg mysql gpt soc q fy web mp ml kem nist gcm cbc libssh bip erc eip keccak ripemd sm cp es db port line step
    phase phone pad pixel galaxy book safari chrome firefox edge error warehouse building room floor sprint week
    release version server host site zone level stage",
);

/// Common words, which may describe a password but are not one. Suffixes such as -ed are tested separately.
pub(crate) static COMMON_WORDS: WordSet = WordSet::new(
    "a an the this that these those it its it's he she his her him they them their we us our you your i i'm i'll my
    me mine yours ours who whom whose which what when where why how and or but nor so if then than as because while
    though although unless until since for of in on at to from by with without within into onto over under above
    below before after between through during about against per via off out up down not no yes never always often
    sometimes still just only also too very quite rather again already now soon later today tomorrow tonight
    yesterday here there everywhere somewhere elsewhere anywhere is are was were be been am do does did done has
    have had can could may might must shall should will would get gets got set sets reset put keep keeps kept make
    makes made take takes took taken give gives gave given send sends sent see seen saw show shows shown know known
    unknown use uses need needs want ask tell told say says said go goes gone come comes let lets try run runs read
    write written wrote hidden lost found left held built bound forgot forgotten stolen broken chosen thrown split
    cut all any some none each every both either neither one two three four five six seven eight nine ten other
    another same different new old last next first second more most less least much many few enough long short
    longer shorter weak weaker strong stronger good bad better worse best fine ok okay right wrong correct
    incorrect valid invalid empty blank null nil true false undefined unset absent present optional mandatory
    necessary default standard normal random unique simple complex easy hard safe unsafe secure insecure public
    private plain plaintext cleartext clear text string str bytes int integer number bool boolean object array list
    map value values type field input output option self user username name email login admin's account password
    passwords passwd pass pwd passphrase secret secrets token tokens key keys credential credentials hash pin code
    auth data file path env environment config vault manager store keychain keyring bitwarden lastpass keepass
    prompt policy page form link flow screen stale due ready live dead active inactive current temporary permanent
    fresh open free part case sensitive insensitive important critical similar identical equal such like well
    however otherwise instead please thanks something nothing anything everything whatever ascii unicode binary
    numeric alphanumeric opaque static dynamic local remote internal external global generic basic bearer digest
    include omit inherit auto tbd todo n/a na error ignore monday tuesday wednesday thursday friday saturday sunday
    call phone tel mobile contact note notes deliver leave ring la el los las le les un une una uno der die das ein
    eine nicht im auf mit und oder del en con por para que y et ou pas dans sur avec il lo non falsch korrekt
    richtig leer sicher abgelaufen gültig ungültig erforderlich incorrecta correcta segura obligatoria válida
    inválida débil expiré obligatoire faible invalide valide errata scaduta incorreta",
);

/// Function words, which do not occur in a recovery phrase or a randomly generated passphrase.
pub(crate) static FUNCTION_WORDS: WordSet = WordSet::new(
    "a an the is are was were be been it its in on at to of for and or but not with from by as has had his her our
    your their my we i should would could which these those does into al el la que con de le les der die das zu und",
);

/// Prepositions that link a label to what it unlocks: "the key for the staging cluster".
pub(crate) static COMPLEMENT_PREPOSITIONS: WordSet =
    WordSet::new("for on to of at für vom de del della du do da para pour per voor van");
