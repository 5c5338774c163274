"""The generators of ../dev/fakes.py, plus vendors and countries specific to this set.

Check digits of identity, card and IBAN numbers are computed. Vendor tokens and
wallet addresses other than Bech32 ones match only the format.
"""

import runpy
from collections.abc import Callable
from pathlib import Path
from random import Random

DEV_GLOBALS = runpy.run_path(
    str(Path(__file__).resolve().parent.parent / "dev" / "fakes.py")
)
from_alphabet = DEV_GLOBALS["from_alphabet"]
from_pattern = DEV_GLOBALS["from_pattern"]
from_parts = DEV_GLOBALS["from_parts"]
fill_pattern = DEV_GLOBALS["fill_pattern"]
with_layout = DEV_GLOBALS["with_layout"]
with_groups_of_four = DEV_GLOBALS["with_groups_of_four"]
make_luhn_generator = DEV_GLOBALS["make_luhn_generator"]
make_iban_generator = DEV_GLOBALS["make_iban_generator"]
compute_weighted_sum = DEV_GLOBALS["compute_weighted_sum"]
generate_birth_date = DEV_GLOBALS["generate_birth_date"]
HEX = DEV_GLOBALS["HEX"]
BASE36 = DEV_GLOBALS["BASE36"]
BASE58 = DEV_GLOBALS["BASE58"]
BASE62 = DEV_GLOBALS["BASE62"]
URLSAFE = DEV_GLOBALS["URLSAFE"]
LOWER = DEV_GLOBALS["LOWER"]


def generate_tr_identity_number(rng: Random) -> str:
    body: str = fill_pattern(rng, "%########")
    body += str(compute_weighted_sum(body, (7, -1) * 4 + (7,)) % 10)
    return body + str(sum(map(int, body)) % 10)


def generate_no_birth_number(rng: Random) -> str:
    while True:
        birth_date = generate_birth_date(rng)
        number: str = (
            birth_date[4:]
            + birth_date[2:4]
            + birth_date[:2]
            + fill_pattern(rng, "2####")
        )
        first = compute_weighted_sum(number[:10], (3, 7, 6, 1, 8, 9, 4, 5, 2, 1))
        second = compute_weighted_sum(number, (5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1))
        if first % 11 == second % 11 == 0:
            return number


def generate_ch_ahv(rng: Random) -> str:
    return str(DEV_GLOBALS["make_ean13_generator"]("756#########")(rng))


def generate_cz_birth_number(rng: Random) -> str:
    body = generate_birth_date(rng) + fill_pattern(rng, "###")
    remainder = int(body) % 11
    return generate_cz_birth_number(rng) if remainder == 10 else f"{body}{remainder}"


def generate_ro_cnp(rng: Random) -> str:
    body: str = "1" + generate_birth_date(rng) + fill_pattern(rng, "12##%")
    remainder = compute_weighted_sum(body, map(int, "279146358279")) % 11
    return body + str(1 if remainder == 10 else remainder)


def generate_th_citizen_id(rng: Random) -> str:
    body: str = fill_pattern(rng, "310#########")
    return body + str((11 - compute_weighted_sum(body, range(13, 1, -1)) % 11) % 10)


def generate_it_fiscal_code(rng: Random) -> str:
    odd_position_letters = "BAKPLCQDREVOSFTGUHMINJWZYX"
    birth_date: str = generate_birth_date(rng)
    body = "".join(rng.choices("BCDFGLMNPRSTVZ", k=6))
    body += (
        birth_date[:2]
        + "ABCDEHLMPRST"[int(birth_date[2:4]) - 1]
        + birth_date[4:]
        + "F205"
    )
    values = [int(c) if c.isdigit() else ord(c) - 65 for c in body]
    total = sum(odd_position_letters.index(chr(65 + v)) for v in values[::2]) + sum(
        values[1::2]
    )
    return body + chr(65 + total % 26)


def generate_no_account(rng: Random) -> str:
    return str(
        DEV_GLOBALS["make_mod_11_generator"](
            "1503#######", (5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1)
        )(rng)
    )


def generate_pt_account(rng: Random) -> str:
    body = fill_pattern(rng, "0035" + "#" * 15)
    return f"{body}{98 - int(body) * 100 % 97:02}"


def as_digit_words(generate: Callable[[Random], str]) -> Callable[[Random], str]:
    words = ("zero", "one", "two", "three", "four")
    words_by_digit = (*words, "five", "six", "seven", "eight", "nine")
    return lambda rng: " ".join(words_by_digit[int(digit)] for digit in generate(rng))


BUILDKITE_TOKEN = from_alphabet("bkua_", HEX, 40)

GENERATORS: dict[str, Callable[[Random], str]] = {
    **DEV_GLOBALS["GENERATORS"],
    # Credentials
    "alibaba_secret": from_alphabet("", BASE62, 30),
    "brevo_key": from_parts(
        from_alphabet("xkeysib-", HEX, 64), from_alphabet("-", BASE62, 16)
    ),
    "buildkite_token": BUILDKITE_TOKEN,
    "contentful_token": from_alphabet("CFPAT-", URLSAFE, 43),
    "discord_webhook_secret": from_alphabet("", URLSAFE, 68),
    "dropbox_token": from_alphabet("sl.", URLSAFE, 136),
    "elevenlabs_key": from_alphabet("sk_", HEX, 48),
    "flutterwave_key": from_alphabet("FLWSECK-", HEX, 32, "-X"),
    "hetzner_token": from_alphabet("", BASE62, 64),
    "hubspot_token": from_parts(from_pattern("pat-eu1-"), DEV_GLOBALS["generate_uuid"]),
    "mercado_pago_token": from_parts(
        from_pattern("APP_USR-%###############-0%1%1%"),
        from_alphabet("-", HEX, 32),
        from_pattern("-%########"),
    ),
    "pulumi_token": from_alphabet("pul-", HEX, 40),
    "razorpay_secret": from_alphabet("", BASE62, 24),
    "replicate_token": from_alphabet("r8_", BASE62, 37),
    "resend_key": from_parts(
        from_alphabet("re_", BASE58, 8), from_alphabet("_", BASE58, 24)
    ),
    "rubygems_key": from_alphabet("rubygems_", HEX, 48),
    "sonar_token": from_alphabet("squ_", HEX, 40),
    "supabase_token": from_alphabet("sbp_", HEX, 40),
    "terraform_token": from_parts(
        from_alphabet("", BASE62, 14), from_alphabet(".atlasv1.", BASE62, 67)
    ),
    "yandex_key": from_alphabet("AQVN", URLSAFE, 36),
    "unknown_capitals_key": from_alphabet("GRN-", BASE36, 26),
    "unknown_lowercase_key": from_alphabet("", LOWER, 28),
    "unknown_piped_key": from_parts(
        from_pattern("%##|"), from_alphabet("", BASE62, 40)
    ),
    "unknown_tilde_key": from_parts(
        from_alphabet("stv~", BASE62, 12), from_alphabet("~", HEX, 20)
    ),
    "pem_ec": DEV_GLOBALS["make_pem_generator"](
        "EC PRIVATE KEY", b"\x30\x77\x02\x01\x01\x04\x20", 121
    ),
    # Obfuscated values
    "buildkite_token_base64": DEV_GLOBALS["as_base64"](BUILDKITE_TOKEN),
    "password_hex": lambda rng: (
        DEV_GLOBALS["generate_symbol_password"](rng).encode().hex()
    ),
    "mastercard_spoken": as_digit_words(DEV_GLOBALS["MASTERCARD"]),
    "ssn_en_dashes": with_layout(
        DEV_GLOBALS["generate_us_ssn"], "___\u2013__\u2013____"
    ),
    "visa_two_lines": with_layout(DEV_GLOBALS["VISA"], "____ ____\n____ ____"),
    # Government identifiers
    "ch_ahv": with_layout(generate_ch_ahv, "___.____.____.__"),
    "cz_birth_number": with_layout(generate_cz_birth_number, "______/____"),
    "ar_dni": from_pattern("3#.###.###"),
    "it_fiscal_code": generate_it_fiscal_code,
    "jp_passport": from_pattern("TR#######"),
    "kr_drivers_licence": from_pattern("11-1#-######-##"),
    "my_identity_card": from_parts(generate_birth_date, from_pattern("-10-####")),
    "ng_nin": from_pattern("%##########"),
    "no_birth_number": with_layout(generate_no_birth_number, "______ _____"),
    "ph_passport": from_pattern("P#######B"),
    "pk_cnic": from_pattern("35202-#######-#"),
    "ro_cnp": generate_ro_cnp,
    "th_citizen_id": with_layout(generate_th_citizen_id, "_-____-_____-__-_"),
    "tr_identity_number": generate_tr_identity_number,
    "uae_identity_card": with_layout(
        make_luhn_generator("784198########"), "___-____-_______-_"
    ),
    # Financial accounts
    "au_bank_account": from_pattern("%### ####"),
    "diners": with_layout(make_luhn_generator("36" + "#" * 11), "____ ______ ____"),
    "iban_ae": make_iban_generator("AE", from_pattern("033" + "#" * 16)),
    "iban_no_spaced": with_groups_of_four(
        make_iban_generator("NO", generate_no_account)
    ),
    "iban_pt_spaced": with_groups_of_four(
        make_iban_generator("PT", generate_pt_account)
    ),
    "iban_tr_spaced": with_groups_of_four(
        make_iban_generator("TR", from_pattern("000620" + "#" * 16))
    ),
    "in_bank_account": from_pattern("50100#########"),
    "ltc_bech32": lambda rng: DEV_GLOBALS["encode_bech32"](
        "ltc", [0, *DEV_GLOBALS["generate_five_bit_groups"](rng, 32)]
    ),
    "tron_address": from_alphabet("T", BASE58, 33),
    "unionpay": with_groups_of_four(make_luhn_generator("6222" + "#" * 11)),
    # Telephone numbers
    "phone_ar": from_pattern("+54 9 261 %##-####"),
    "phone_ke": from_pattern("0722 ### ###"),
    "phone_no": from_pattern("9## ## ###"),
    "phone_nz": from_pattern("027 %## ####"),
    "phone_ph": from_pattern("+63917#######"),
    "phone_tr": from_pattern("0 (532) %## ## ##"),
}
