//! The labels that people and programs use for values, in many languages.
//!
//! Aliases are separated by `|`. A space also matches `_`, `-` or nothing. A trailing `*` allows any suffix, and a
//! leading one any prefix. An upper-case alias matches only upper-case text, unless a value is assigned to it.
//! Accents are optional.

use crate::values::context::LOCK_WORDS;
use crate::values::kind::ValueKind;
use crate::values::word_set::WordSet;

/// The maximum distance between a label and its value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LabelScope {
    /// Directly after `:` or `=`.
    Assignment,
    /// Directly after, or after a word such as "is".
    Adjacent,
    Sentence,
    /// In the next few sentences, or in the content if the label is in the title, the summary or a tag.
    Record,
}

pub(crate) struct Label {
    pub kind: ValueKind,
    pub scope: LabelScope,
    pub aliases: &'static str,
    /// The label is ignored directly after one of these words, which change its meaning.
    pub excluded_after: Option<&'static WordSet>,
    /// The label applies only if one of these words is nearby.
    pub required_context: Option<&'static WordSet>,
}

const fn define_label(kind: ValueKind, scope: LabelScope, aliases: &'static str) -> Label {
    Label { kind, scope, aliases, excluded_after: None, required_context: None }
}

impl Label {
    const fn with_excluded_after(self, words: &'static WordSet) -> Self {
        Self { excluded_after: Some(words), ..self }
    }

    const fn with_required_context(self, words: &'static WordSet) -> Self {
        Self { required_context: Some(words), ..self }
    }
}

static HARMLESS_KEY_QUALIFIERS: WordSet = WordSet::new(
    "public pub publishable primary foreign sort partition cache idempotency object s3 row map hash index lookup
    unique composite shard dedup dedupe deduplication message issue project jira translation i18n host site
    gpg pgp verifying verification storage redis lock flag feature config metadata record group join",
);
static HARMLESS_TOKEN_QUALIFIERS: WordSet = WordSet::new(
    "page next continuation pagination cancellation sync cursor design max min num eos bos pad idempotency existing
    public publishable resume change erc20",
);
static HARMLESS_ACCOUNT_QUALIFIERS: WordSet = WordSet::new(
    "aws amazon gcp azure cloud cloudflare service user customer client ad ads google github twilio stripe storage
    prod production staging dev sandbox root billing ledger gl expense nominal test management logging audit",
);
static HARMLESS_ADDRESS_QUALIFIERS: WordSet = WordSet::new(
    "ip ipv4 ipv6 mac email mail e memory web server bind listen network socket base virtual physical return remote
    local peer host proxy broadcast wallet contract start end load stack office company business venue store shop
    warehouse",
);
pub(crate) static HARMLESS_CODE_QUALIFIERS: WordSet = WordSet::new(
    "error exit status response return http zip postal post area country promo discount coupon voucher product
    source cost tax sort dress colour color fault event reason billing course module project",
);
static USER_FIELD_WORDS: WordSet = WordSet::new("u wpa");
static SECURITY_QUESTION_WORDS: WordSet = WordSet::new("pet maiden memorable challenge recovery");
static ID_HOLDER_WORDS: WordSet = WordSet::new(
    "visitor guest passenger citizen resident applicant candidate contractor courier mr mrs ms kyc identity insurer
    insurance born dob nationality",
);
pub(crate) static PAYMENT_WORDS: WordSet = WordSet::new(
    "bank banking routing sort bsb ifsc swift bic transit aba wire wired transfer deposit pay paid payment payout
    refund reimburse reimbursement salary rent checking savings branch payee beneficiary remit remittance debit ach",
);

pub(crate) static LABELS: &[Label] = &[
    define_label(
        ValueKind::Password,
        LabelScope::Record,
        "*password|*passwd|pass phrase|pass word|pwd|pw|p/w|pword|admin pass|wifi pass|wep key|root pass|db pass|\
         p a s s w o r d|frase de paso|frase secreta|phrase secrète|phrase de passe|frase senha|\
         security answer|magic word|code word|secret word|safe word|maiden name|pass code|\
         memorable answer|memorable information|verbal pass*|p word|pasword|passwrd|lozink*|geslo|slaptažod*|\
         contrasenya|parool*|парола|secret answer|memorable word|clave del|clave para|passw|pswd|psswd|wifi key|wi fi key|\
         network key|wpa key|wpa2 key|psk|pre shared key|*passwort|*kennwort|contraseña|clave de acceso|\
         mot de passe|mdp|senha|palavra passe|parola d'ordine|*wachtwoord|*lösenord*|*passord*|adgangskode*|\
         kodeord*|salasan*|hasło|hasła|heslo|jelszó*|jelszav*|parola|şifre*|пароль|пароля|паролем|κωδικός πρόσβασης|\
         kata sandi|kata laluan|mật khẩu|nenosiri|パスワード|パスフレーズ|合言葉|密码|密碼|口令|비밀번호|비번|\
         패스워드|암호|รหัสผ่าน|पासवर्ड|كلمة المرور|كلمة السر|رمز عبور|סיסמה|הסיסמה|סיסמא",
    ),
    define_label(
        ValueKind::Password,
        LabelScope::Adjacent,
        "identified by|requirepass|masterauth|securestring|storepass|keypass|clave|enable secret|server community|community string",
    ),
    define_label(ValueKind::Password, LabelScope::Assignment, "p:").with_required_context(&USER_FIELD_WORDS),
    define_label(ValueKind::Password, LabelScope::Adjacent, "answer").with_required_context(&SECURITY_QUESTION_WORDS),
    define_label(ValueKind::Password, LabelScope::Assignment, "pass|dbpass|rootpw|bindpw|sshpass|community"),
    define_label(
        ValueKind::Login,
        LabelScope::Record,
        "login|logon|log in|logs in|logged in|logging in|sign in|signs in|signed in|creds|credential|wifi|wi fi|\
         wlan|zugangsdaten|zugang|identifiants|credenciales|credenziali|credenciais|inloggen|ログイン|로그인|登录|\
         와이파이",
    ),
    define_label(
        ValueKind::Login,
        LabelScope::Sentence,
        "pass|username|user name|admin|root|typing|typed|unlock|get in|get into|log into|ssid|clave|usuario|\
         benutzer|net user|opens with|open it with|unlocks with|unzip with|decrypt with|encrypted with|\
         protected with|reset it|changed it|set it",
    ),
    define_label(
        ValueKind::Secret,
        LabelScope::Record,
        "*api key|api token|*access key|secret key|private key|priv key|client secret|app secret|app key|\
         access token|auth token|auth key|refresh token|session token|bot token|signing key|signing secret|\
         webhook secret|encryption key|master key|license key|licence key|product key|activation key|account key|\
         shared key|shared secret|subscription key|service key|admin key|consumer key|integration key|stream key|\
         write key|secret access|key base|totp|authenticator|otp secret|2fa secret|2fa seed|mfa seed|setup key|unseal key|\
         api schlüssel|clé api|clé d'api|clé secrète|clave api|clave de api|clave secreta|chave de api|chave da api|\
         chiave api|apiキー|アクセスキー|シークレット|秘密鍵|トークン|api 키|시크릿|토큰|인증키|密钥|秘钥|金鑰|令牌",
    )
    .with_excluded_after(&HARMLESS_TOKEN_QUALIFIERS),
    define_label(
        ValueKind::Secret,
        LabelScope::Sentence,
        "*secret|*token|bearer|authorization|credential|authenticat*|jeton|geheimnis|секрет*|токен*",
    )
    .with_excluded_after(&HARMLESS_TOKEN_QUALIFIERS),
    define_label(
        ValueKind::PossibleSecret,
        LabelScope::Sentence,
        "key|*schlüssel|clé|chave|chiave|llave|*sleutel|klucz*|*nyckel|anahtar*|ключ*|キー|키",
    )
    .with_excluded_after(&HARMLESS_KEY_QUALIFIERS),
    define_label(
        ValueKind::PossibleSecret,
        LabelScope::Adjacent,
        "auth|sig|x amz signature|x goog signature|cookie|session|*sessionid|session id|*sessid|sid|hmac|pepper|pat|\
         jwt|dsn|sas|licence|license|key data|basic",
    )
    .with_excluded_after(&HARMLESS_KEY_QUALIFIERS),
    define_label(ValueKind::PossibleSecret, LabelScope::Assignment, "code|access|signature|appid|apikey|sk|otp"),
    define_label(
        ValueKind::Pin,
        LabelScope::Record,
        "PIN|pin code|pin number|pass code|door code|gate code|alarm code|entry code|key code|lock code|unlock code|\
         safe code|keypad|lock box|key safe|padlock|digicode|türcode|zugangscode|geheimzahl|pin kod*|portkod*|\
         toegangscode|code d'accès|code secret|code confidentiel|key box|duress code|master code|\
         manager code|admin code|secret code|panel code|copier code|金庫|금고|保险柜|保险箱|código de acceso|código de acesso|пин код|暗証番号|パスコード|\
         解錠番号|도어락|현관 번호|门禁|门锁",
    ),
    define_label(
        ValueKind::Pin,
        LabelScope::Sentence,
        "access code|security code|verification code|one time code|login code|auth code|override code|OTP|PUK|\
         alarm panel|NIP code|認証コード|인증번호|验证码",
    ),
    define_label(ValueKind::Pin, LabelScope::Adjacent, "pin|combination|combo|alarm"),
    define_label(
        ValueKind::Pin,
        LabelScope::Sentence,
        "code|pin|combination|combo|código|codice|*kombination|clave|kod|koden|kode|код",
    )
    .with_excluded_after(&HARMLESS_CODE_QUALIFIERS)
    .with_required_context(&LOCK_WORDS),
    define_label(
        ValueKind::RecoveryCode,
        LabelScope::Record,
        "recovery code|backup code|back up code|recovery key|scratch code|emergency code|rescue code|2fa code|\
         mfa code|bitlocker|filevault|use one of these|single use code|spare code|fallback code|\
         emergency kit|bypass code|app password|app specific password|application password|\
         wiederherstellungs*|códigos de recuperación|código de recuperación|códigos de respaldo|codes de secours|\
         codes de récupération|リカバリーコード|バックアップコード|복구 코드|백업 코드|恢复码|备用码",
    ),
    define_label(
        ValueKind::RecoveryPhrase,
        LabelScope::Record,
        "seed|mnemonic|recovery phrase|recovery words|backup phrase|backup words|secret phrase|wallet|12 words|\
         24 words|twelve words|metamask|trezor|frase semilla|frase de recuperación|phrase de récupération|\
         シードフレーズ|リカバリーフレーズ|시드|복구 구문|助记词",
    ),
    define_label(ValueKind::RecoveryPhrase, LabelScope::Sentence, "recovery|phrase|words:|ledger"),
    define_label(
        ValueKind::Identity,
        LabelScope::Record,
        "ssn|your social|my social|her social|his social|social security|social insurance|passport|national id|\
         national insurance|national identity|national number|national register|ni number|ni no|nino|nhs|chi number|\
         tax id|tax number|tax no|tax file|tax reference|taxpayer|itin|UTR|TIN|SIN|tfn|ird number|IRD|pps number|\
         ppsn|PPS|driver's licen*|drivers licen*|driver licen*|driving licen*|licence number|license number|\
         licence no|license no|identity card|identity number|identity no|id card|id number|identification number|\
         personal number|personal code|personal id|citizen id|citizenship number|resident id|residence permit|\
         residence card|resident registration|green card|alien number|uscis|visa number|work permit|BRP|voter id|\
         medicare|medicaid|MBI|health card|health insurance|health number|insurance number|insurance id|\
         insurance no|member id|subscriber id|ohip|NHI|mrn|medical record|patient number|patient id|patient no|\
         hospital number|chart number|known traveler|aadhaar|aadhar|pan card|pan number|UAN|nric|hkid|mykad|cnic|\
         NIN|bvn|emirates id|iqama|civil id|kra pin|ghana card|philhealth|philsys|SSS|npwp|NIK|ktp|cccd|cmnd|dni|\
         NIE|nif|curp|rfc con|NSS|cuil|cuit|RUT|cédula|pasaporte|seguridad social|seguro social|\
         licencia de conducir|carnet de conducir|tarjeta sanitaria|cpf|cnh|RG|passaporte|cartão de cidadão|utente|\
         codice fiscale|passaporto|tessera sanitaria|carta d'identità|patente|sécurité sociale|sécu|NIR|NAS|\
         numéro fiscal|passeport|carte vitale|carte d'identité|permis de conduire|registre national|steuer id|\
         steuernummer|steueridentifikation*|steuerliche identifikation*|idnr|*ausweis*|reisepass*|passnummer|\
         *versicherungsnummer|versichertennummer|sv nummer|svnr|führerschein*|patientennummer|AHV|AVS|bsn|\
         burgerservicenummer|paspoort*|rijbewijs*|rijksregister*|personnummer|personnr|fødselsnummer|CPR|\
         henkilötunnu*|hetu|kennitala|isikukood|asmens kodas|personas kods|pesel|NIP|paszport*|dowód osobisty|\
         dowodu|rodné číslo|CNP|OIB|jmbg|EGN|егн|amka|AFM|αφμ|αμκα|TAJ|adóazonosító*|kimlik|tckn|pasaport*|паспорт*|\
         снилс|инн|іпн|рнокпп|teudat zehut|תעודת זהות|ת\"ז|رقم الهوية|الرقم القومي|جواز|کد ملی|आधार|บัตรประชาชน|\
         マイナンバー|個人番号|パスポート|旅券|免許証|保険証|被保険者|年金番号|在留カード|患者番号|診察券|주민등록|\
         주민번호|여권|운전면허|면허번호|외국인등록|건강보험|환자번호|身份证|身分證|身份證|护照|護照|驾驶证|社保|\
         医保",
    ),
    define_label(
        ValueKind::Identity,
        LabelScope::Adjacent,
        "social|SS|NI|DL|PAN|RFC:|FIN|IC|CF|EIN|licence|license|patient|policy number|policy no|state id|photo id|\
         government id|govt id|her id|his id|a number:",
    ),
    define_label(
        ValueKind::Identity,
        LabelScope::Adjacent,
        "NRC|NIDA|NIC|NID|CIN|CNIB|QID|UMID|SSNIT|NHIF|NSSF|NHIS|INE|DUI|RUC|NIT|RNC|NISS|INSZ|IHI|RAMQ|PHN|ABHA|ESIC|\
         KITAS|BPJS|IIN|EMBG|PPT|KTN|omang|tazkira|seaman's book|discharge book|blue cross member|aetna|cigna|bupa",
    ),
    define_label(ValueKind::Identity, LabelScope::Adjacent, "id").with_required_context(&ID_HOLDER_WORDS),
    define_label(
        ValueKind::Account,
        LabelScope::Record,
        "bank account|bank details|banking details|bank acct|checking account|savings account|current account|\
         chequing|brokerage account|sort code|routing number|routing no|iban|BSB|ifsc|clabe|CBU|CVU|nuban|RIB|\
         direct deposit|kontonummer|konto nr|kontonr|bankverbindung|bankkonto|cuenta bancaria|número de cuenta|\
         cuenta corriente|cuenta de ahorro*|compte bancaire|numéro de compte|conta corrente|conta bancária|\
         chave pix|conto corrente|rekeningnummer|bankgiro|tilinumero|numer konta|nr konta|číslo účtu|számlaszám*|\
         hesap no|hesap numara*|номер счета|расчетный счет|rekening|số tài khoản|口座|振込先|계좌|银行账号|银行账户|\
         銀行帳號",
    ),
    define_label(
        ValueKind::Account,
        LabelScope::Sentence,
        "account number|account no|account num|acct|acc no|a/c|routing|ABA|普通|当座",
    )
    .with_excluded_after(&HARMLESS_ACCOUNT_QUALIFIERS),
    define_label(
        ValueKind::Account,
        LabelScope::Adjacent,
        "account|checking|savings|konto|cuenta|compte|conta|conto|transit|pix|*bank|banco|chase|barclays|hsbc|lloyds|natwest|\
         santander|wells fargo|monzo|revolut|hdfc|icici|sbi|bradesco|itaú|BCA|은행|銀行|银行|счёт|счет|рахунок|rachunek|účet|tili|hesap|\
         账号|帳號",
    )
    .with_excluded_after(&HARMLESS_ACCOUNT_QUALIFIERS),
    define_label(ValueKind::Account, LabelScope::Sentence, "account|acc|bank")
        .with_excluded_after(&HARMLESS_ACCOUNT_QUALIFIERS)
        .with_required_context(&PAYMENT_WORDS),
    define_label(
        ValueKind::Card,
        LabelScope::Sentence,
        "card|cc|pan|visa|mastercard|amex|maestro|*karte|tarjeta|carte|cartão|carta|карт*|カード|카드|卡号|卡號|\
         银行卡|信用卡",
    ),
    define_label(
        ValueKind::CardCode,
        LabelScope::Adjacent,
        "cvv|cvv2|cvc|cvc2|csc|security code|prüfnummer|cryptogramme|セキュリティコード",
    ),
    define_label(
        ValueKind::Wallet,
        LabelScope::Record,
        "wallet|bitcoin|btc|ethereum|ETH|usdt|usdc|solana|SOL|xrp|litecoin|dogecoin|monero|tron|crypto address|\
         ウォレット|지갑|钱包",
    ),
    define_label(
        ValueKind::Phone,
        LabelScope::Record,
        "phone|telephone|cellphone|mobile number|cell number|contact number|home number|direct line|personal line|private line|direct dial|landline|\
         whatsapp|wa.me|emergency contact|*telefon*|teléfono|téléphone|*telefoon*|handy*|mobilnummer|rufnummer|móvil|\
         celular|cellulare|telemóvel|puhelin*|телефон*|τηλέφωνο|điện thoại|電話|携帯|連絡先|电话|手机|手機|전화|\
         휴대폰|핸드폰|연락처|โทร|هاتف|جوال|טלפון|फ़ोन|मोबाइल",
    ),
    define_label(
        ValueKind::Phone,
        LabelScope::Sentence,
        "tel|tél|tlf|tfno|mob|mobile|mobil|fax|msisdn|portable:|gsm|тел|sđt|my number|her number|his number|\
         their number|new number|personal number|s number",
    ),
    define_label(ValueKind::Phone, LabelScope::Adjacent, "cell|ph|cel|hp|portable"),
    define_label(
        ValueKind::PossiblePhone,
        LabelScope::Sentence,
        "call|called|calling|callback|caller|ring|rang|dial|text|texted|sms|reach|reached|reachable|contact|message|\
         signal|telegram|viber|voicemail|number|cell|desk|home|anruf*|erreich*|nummer|llam*|número|appel*|joindre|\
         joignable|numéro|chiam*|numero|ligar|ligue|bellen|zadzwoń|звони*",
    ),
    define_label(
        ValueKind::BirthDate,
        LabelScope::Record,
        "dob|d.o.b|d/o/b|date of birth|birth date|geburtsdatum|fecha de nacimiento|date de naissance|\
         data di nascita|data de nascimento|geboortedatum|födelsedatum|fødselsdato|syntymäaika|data urodzenia|\
         datum narození|születési|doğum tarihi|дата рождения|tanggal lahir|ngày sinh|生年月日|생년월일|出生日期|\
         تاريخ الميلاد|תאריך לידה|जन्म",
    ),
    define_label(
        ValueKind::BirthDate,
        LabelScope::Sentence,
        "born|birth|(b.|patient|birthday|bday|b day|geboren|geb.|geburtstag|nacido|nacida|nació|nacimiento|\
         cumpleaños|né le|née le|naissance|nato il|nata il|nato a|nata a|nascido|nascida|nasceu|född|født|urodzon*|\
         родил*|д.р|誕生日|生まれ|생일|출생|일생|出生|生日",
    ),
    define_label(
        ValueKind::Address,
        LabelScope::Sentence,
        "address|addr|street:|home:|her place|his place|my place|lives at|live at|living at|lived at|resides at|residing at|residence|moved to|\
         moving to|staying at|home is|home at|house at|flat at|apartment at|place at|ship to|shipped to|ship it to|\
         deliver to|delivered to|delivery to|send it to|post it to|mail it to|*adresse|*anschrift|wohnt|wohne|\
         wohnhaft|dirección|domicilio|vive en|vivo en|habite|domicilié*|indirizzo|abita in|residente|endereço|\
         morada|mora na|mora em|*adres|woont|*adress|bor på|osoite|mieszka|bydliště|lakcím*|адрес*|проживает|alamat|\
         địa chỉ|διεύθυνση",
    )
    .with_excluded_after(&HARMLESS_ADDRESS_QUALIFIERS),
];
