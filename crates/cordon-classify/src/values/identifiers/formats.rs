//! Identity and account numbers of known formats. Other formats are detected only by their label.

use cordon_core::Category;
use cordon_core::Category::{FinancialAccount, GovernmentId};

use super::checksums;

/// A number format. `matches_layout` describes the layout syntax.
pub(crate) struct IdentifierFormat {
    #[cfg_attr(not(test), expect(dead_code, reason = "documents the format, and appears in test failure messages"))]
    pub name: &'static str,
    pub category: Category,
    /// Layouts, separated by `|`, that are distinctive enough to need no label.
    pub standalone_layouts: &'static str,
    /// Layouts that apply only if the record contains an identity-number label.
    pub contextual_layouts: &'static str,
    pub is_valid: fn(&[u8]) -> bool,
}

const fn define_government_id(
    name: &'static str,
    standalone_layouts: &'static str,
    contextual_layouts: &'static str,
    is_valid: fn(&[u8]) -> bool,
) -> IdentifierFormat {
    IdentifierFormat { name, category: GovernmentId, standalone_layouts, contextual_layouts, is_valid }
}

pub(crate) const FORMATS: &[IdentifierFormat] = &[
    define_government_id("Argentina: CUIL", "2#-########-#", "2##########", checksums::is_valid_argentina_cuil),
    define_government_id("Australia: Medicare", "N### ##### #", "N#########", checksums::is_valid_australia_medicare),
    define_government_id("Australia: tax file number", "", "### ### ###|#########", checksums::is_valid_australia_tfn),
    define_government_id(
        "Belgium: national register",
        "##.##.##-###.##",
        "###########",
        checksums::is_valid_belgium_national_number,
    ),
    define_government_id("Brazil: CPF", "###.###.###-##", "###########", checksums::is_valid_brazil_cpf),
    define_government_id("Canada: SIN", "###-###-###", "### ### ###|#########", checksums::is_valid_luhn),
    define_government_id("Chile: RUT", "##.###.###-?|#.###.###-?", "########-?", checksums::is_valid_chile_rut),
    define_government_id(
        "China: resident id",
        "#################?|###### ######## ###?",
        "",
        checksums::is_valid_china_resident_id,
    ),
    define_government_id("Croatia: OIB", "", "###########", checksums::is_valid_mod_11_10),
    define_government_id(
        "Czechia and Slovakia: birth number",
        "######/####",
        "##########",
        checksums::is_valid_czechia_birth_number,
    ),
    define_government_id("Denmark: CPR", "######-####", "", checksums::is_valid_denmark_cpr),
    define_government_id(
        "Estonia and Lithuania: personal code",
        "",
        "###########",
        checksums::is_valid_estonia_personal_code,
    ),
    define_government_id(
        "Finland: personal identity code",
        "######-###?|######A###?",
        "",
        checksums::is_valid_finland_hetu,
    ),
    define_government_id(
        "France: NIR",
        "# ## ## ## ### ### ##|############# ##|###############|# ## ## ##### ### ##",
        "",
        checksums::is_valid_france_nir,
    ),
    define_government_id("Germany: pension insurance", "## ###### @ ###", "########@###", checksums::is_always_valid),
    define_government_id("Germany: tax id", "## ### ### ###", "###########", checksums::is_valid_mod_11_10),
    define_government_id("Hong Kong: identity card", "@######(?)", "", checksums::is_valid_hong_kong_id),
    define_government_id(
        "India: Aadhaar",
        "N### #### ####|N###-####-####",
        "N###########",
        checksums::is_valid_verhoeff,
    ),
    define_government_id("India: PAN", "@@@P@####@", "@@@@@####@", checksums::is_always_valid),
    define_government_id("Ireland: PPS", "#######@", "", checksums::is_valid_ireland_pps),
    define_government_id("Israel: identity number", "", "#########", checksums::is_valid_luhn),
    define_government_id(
        "Italy: fiscal code",
        "@@@@@@##@##@###@|@@@ @@@ ##@## @###@",
        "",
        checksums::is_valid_italy_fiscal_code,
    ),
    define_government_id(
        "Japan: My Number",
        "#### #### ####|####-####-####",
        "############",
        checksums::is_valid_japan_my_number,
    ),
    define_government_id("Korea: resident registration", "######-#######", "", checksums::is_valid_korea_rrn),
    define_government_id("Malaysia: MyKad", "######-##-####", "", checksums::is_valid_malaysia_mykad),
    define_government_id(
        "Mexico: CURP and RFC",
        "@@@@######@@@@@@?#|@@@@######???",
        "",
        checksums::is_valid_mexico_curp,
    ),
    define_government_id("Netherlands: BSN", "####.##.###", "#########", checksums::is_valid_netherlands_bsn),
    define_government_id(
        "Norway: birth number",
        "###########|###### #####",
        "",
        checksums::is_valid_norway_birth_number,
    ),
    define_government_id("Pakistan: CNIC", "#####-#######-#", "", checksums::is_always_valid),
    define_government_id("Poland: PESEL", "", "###########", checksums::is_valid_poland_pesel),
    define_government_id("Portugal: NIF", "", "#########|### ### ###", checksums::is_valid_portugal_nif),
    define_government_id("Romania: CNP", "", "#############", checksums::is_valid_romania_cnp),
    define_government_id(
        "Russia: SNILS",
        "###-###-### ##|###-###-###-##",
        "###########",
        checksums::is_valid_russia_snils,
    ),
    define_government_id("Singapore: NRIC", "@#######@", "", checksums::is_valid_singapore_nric),
    define_government_id(
        "South Africa: identity number",
        "###### #### ###|###### #### ## #|#############",
        "",
        checksums::is_valid_south_africa_id,
    ),
    define_government_id(
        "Spain: DNI and NIE",
        "########@|########-@|##.###.###-@|@#######@|@-#######-@",
        "",
        checksums::is_valid_spain_dni,
    ),
    define_government_id(
        "Sweden: personal number",
        "######-####|########-####",
        "##########|############",
        checksums::is_valid_sweden_personal_number,
    ),
    define_government_id("Switzerland: AHV", "756.####.####.##", "756##########", checksums::is_valid_switzerland_ahv),
    define_government_id("Taiwan: identity card", "@#########", "", checksums::is_valid_taiwan_id),
    define_government_id(
        "Thailand: identity card",
        "#-####-#####-##-#|# #### ##### ## #",
        "#############",
        checksums::is_valid_thailand_id,
    ),
    define_government_id("Turkey: identity number", "", "###########", checksums::is_valid_turkey_id),
    define_government_id(
        "United Arab Emirates: identity card",
        "784-####-#######-#",
        "784############",
        checksums::is_always_valid,
    ),
    define_government_id(
        "United Kingdom: driving licence",
        "@@@@?######@?#@@|@@@99######@?#@@",
        "",
        checksums::is_always_valid,
    ),
    define_government_id(
        "United Kingdom: National Insurance",
        "@@######@|@@ ## ## ## @|@@ ###### @",
        "",
        checksums::is_valid_uk_national_insurance,
    ),
    define_government_id("United Kingdom: NHS", "### ### ####", "##########", checksums::is_valid_uk_nhs_number),
    define_government_id("United States: Medicare", "#@?#-@?#-@@##", "#@?#@?#@@##", checksums::is_always_valid),
    define_government_id(
        "United States: SSN and ITIN",
        "###-##-####|### ## ####|###.##.####",
        "",
        checksums::is_valid_us_ssn,
    ),
    IdentifierFormat {
        category: FinancialAccount,
        ..define_government_id("Mexico: CLABE", "### ### ########### #", "", checksums::is_valid_mexico_clabe)
    },
    IdentifierFormat {
        category: FinancialAccount,
        ..define_government_id(
            "New Zealand: bank account",
            "##-####-#######-##|##-####-#######-###",
            "",
            checksums::is_always_valid,
        )
    },
    IdentifierFormat {
        category: FinancialAccount,
        ..define_government_id(
            "United Kingdom: sort code and account",
            "##-##-## ########",
            "",
            checksums::is_always_valid,
        )
    },
];

/// The country code and IBAN length of each country that issues IBANs.
pub(crate) const IBAN_LENGTHS: &str = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 \
    EE20 EG29 ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 LC32 \
    LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 MK19 MR27 MT31 MU30 NL18 NO15 PK24 PL28 PS29 PT25 QA29 RO24 RS22 RU33 SA24 SC31 \
    SE24 SI19 SK24 SM27 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20";
