"""The generators of ../dev/fakes.py, plus vendors and countries specific to this set.

Published check digits are computed. Vendor tokens match only the format.
"""

import runpy
import string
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


def generate_ie_pps(rng: Random) -> str:
    body: str = fill_pattern(rng, "%######")
    remainder: int = compute_weighted_sum(body, range(8, 1, -1)) % 23
    return body + "WABCDEFGHIJKLMNOPQRSTUV"[remainder]


def generate_es_nie(rng: Random) -> str:
    body: str = fill_pattern(rng, "#######")
    return "Y" + body + "TRWAGMYFPDXBNJZSQVHLCKE"[int("1" + body) % 23]


def generate_fi_personal_code(rng: Random) -> str:
    birth_date = f"{rng.randint(10, 28)}{rng.randint(1, 12):02}{rng.randint(55, 99)}"
    serial = f"{rng.randint(2, 899):03}"
    check = "0123456789ABCDEFHJKLMNPRSTUVWXY"[int(birth_date + serial) % 31]
    return f"{birth_date}-{serial}{check}"


def generate_be_national_number(rng: Random) -> str:
    body = f"{generate_birth_date(rng)}{rng.randint(1, 997):03}"
    return f"{body}{97 - int(body) % 97:02}"


def generate_za_id(rng: Random) -> str:
    return str(
        DEV_GLOBALS["append_luhn_digit"](
            generate_birth_date(rng) + fill_pattern(rng, "####08")
        )
    )


def generate_cl_rut(rng: Random) -> str:
    body: str = fill_pattern(rng, "1#######")
    check: int = -compute_weighted_sum(body, (3, 2, 7, 6, 5, 4, 3, 2)) % 11
    return body + "0123456789K"[check]


def generate_au_medicare(rng: Random) -> str:
    body = fill_pattern(rng, "2#######")
    return f"{body}{compute_weighted_sum(body, (1, 3, 7, 9) * 2) % 10}1"


def generate_de_health_insurance(rng: Random) -> str:
    letter, body = rng.randrange(26), fill_pattern(rng, "########")
    digits = f"{letter + 1:02}{body}"
    total = sum(sum(divmod(int(d) * (1 + i % 2), 10)) for i, d in enumerate(digits))
    return f"{string.ascii_uppercase[letter]}{body}{total % 10}"


def generate_be_account(rng: Random) -> str:
    body = fill_pattern(rng, "363#######")
    return f"{body}{int(body) % 97 or 97:02}"


def with_inserted_separator(
    kind: str, position: int, separator: str
) -> Callable[[Random], str]:
    def generate(rng: Random) -> str:
        value: str = DEV_GLOBALS["GENERATORS"][kind](rng)
        return value[:position] + separator + value[position:]

    return generate


GENERATORS: dict[str, Callable[[Random], str]] = {
    **DEV_GLOBALS["GENERATORS"],
    # Credentials
    "airtable_token": from_parts(
        from_alphabet("pat", BASE62, 14), from_alphabet(".", HEX, 64)
    ),
    "docker_token": from_alphabet("dckr_pat_", URLSAFE, 27),
    "doppler_token": from_alphabet("dp.st.prd.", BASE62, 43),
    "figma_token": from_alphabet("figd_", URLSAFE, 40),
    "google_oauth_secret": from_alphabet("GOCSPX-", URLSAFE, 28),
    "groq_key": from_alphabet("gsk_", BASE62, 52),
    "mailchimp_key": from_alphabet("", HEX, 32, "-us14"),
    "mailgun_key": from_alphabet("key-", HEX, 32),
    "netlify_token": from_alphabet("nfp_", BASE62, 36),
    "new_relic_key": from_alphabet("NRAK-", BASE36, 27),
    "notion_token": from_parts(
        from_pattern("ntn_###########"), from_alphabet("", BASE62, 35)
    ),
    "planetscale_password": from_alphabet("pscale_pw_", URLSAFE, 43),
    "postman_key": from_parts(
        from_alphabet("PMAK-", HEX, 24), from_alphabet("-", HEX, 34)
    ),
    "square_token": from_alphabet("EAAA", URLSAFE, 60),
    "tailscale_key": from_parts(
        from_alphabet("tskey-auth-k", BASE62, 10, "CNTRL"),
        from_alphabet("-", BASE62, 33),
    ),
    "unknown_dotted_key": from_parts(
        from_alphabet("rb1.", BASE36, 8), from_alphabet(".", BASE62, 28)
    ),
    "unknown_grouped_key": with_groups_of_four(from_alphabet("", BASE36, 24), "-"),
    "unknown_prefixed_key": from_alphabet("kvn_prod_", BASE62, 30),
    "unknown_short_key": from_alphabet("", string.digits + string.ascii_lowercase, 18),
    "bitlocker_key": lambda rng: "-".join(
        f"{rng.randrange(65536) * 11:06}" for _ in range(8)
    ),
    # Obfuscated values
    "github_pat_zero_width": with_inserted_separator("github_pat", 12, "\u200b"),
    "gitlab_pat_wrapped": with_inserted_separator("gitlab_pat", 13, "\n"),
    "slack_token_base64": DEV_GLOBALS["as_base64"](
        DEV_GLOBALS["GENERATORS"]["slack_bot_token"]
    ),
    "ssn_spaced": with_layout(DEV_GLOBALS["generate_us_ssn"], "_ _ _ _ _ _ _ _ _"),
    "visa_dotted": with_groups_of_four(DEV_GLOBALS["VISA"], "."),
    "my_number_full_width": DEV_GLOBALS["as_full_width"](
        with_groups_of_four(DEV_GLOBALS["generate_jp_my_number"], "-")
    ),
    # Government identifiers
    "au_medicare": with_layout(generate_au_medicare, "____ _____ _"),
    "be_national_number": with_layout(generate_be_national_number, "__.__.__-___.__"),
    "cl_rut": with_layout(generate_cl_rut, "__.___.___-_"),
    "de_health_insurance": generate_de_health_insurance,
    "es_nie": generate_es_nie,
    "fi_personal_code": generate_fi_personal_code,
    "fr_passport": from_pattern("2#@@#####"),
    "ie_pps": generate_ie_pps,
    "nz_drivers_licence": from_pattern("@@######"),
    "za_id": generate_za_id,
    # Financial accounts
    "discover_spaced": with_groups_of_four(make_luhn_generator("6011" + "#" * 11)),
    "iban_at_spaced": with_groups_of_four(
        make_iban_generator("AT", from_pattern("20111" + "#" * 11))
    ),
    "iban_be_spaced": with_groups_of_four(
        make_iban_generator("BE", generate_be_account)
    ),
    "iban_ch": make_iban_generator("CH", from_pattern("00700" + "#" * 12)),
    "iban_ie": make_iban_generator("IE", from_pattern("AIBK93" + "#" * 12)),
    "jcb_dashed": with_groups_of_four(make_luhn_generator("3540" + "#" * 11), "-"),
    "jp_bank_account": from_pattern("%######"),
    "solana_address": lambda rng: DEV_GLOBALS["encode_integer"](
        rng.getrandbits(255), BASE58
    ),
    # Telephone numbers
    "phone_ie": from_pattern("087 %## ####"),
    "phone_it": from_pattern("+39 347 ### ####"),
    "phone_mx": from_pattern("55 %### ####"),
    "phone_pl": from_pattern("+48 60# ### ###"),
    "phone_za": from_pattern("082 %## ####"),
    # Non-sensitive values
    "imei": make_luhn_generator("35" + "#" * 12),
}
