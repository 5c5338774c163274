"""The generators of ../dev/fakes.py, plus vendors and countries specific to this set.

Check digits of cards, IBANs and the Luhn-checked identity numbers are computed.
The other values match only the format.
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
with_groups_of_four = DEV_GLOBALS["with_groups_of_four"]
make_luhn_generator = DEV_GLOBALS["make_luhn_generator"]
make_iban_generator = DEV_GLOBALS["make_iban_generator"]
HEX = DEV_GLOBALS["HEX"]
BASE36 = DEV_GLOBALS["BASE36"]
BASE58 = DEV_GLOBALS["BASE58"]
BASE62 = DEV_GLOBALS["BASE62"]
URLSAFE = DEV_GLOBALS["URLSAFE"]

GENERATORS: dict[str, Callable[[Random], str]] = {
    **DEV_GLOBALS["GENERATORS"],
    # Vendor credentials
    "airtable_token": from_parts(
        from_alphabet("pat", BASE62, 14), from_alphabet(".", HEX, 64)
    ),
    "brevo_key": from_parts(
        from_alphabet("xkeysib-", HEX, 64), from_alphabet("-", BASE62, 16)
    ),
    "docker_token": from_alphabet("dckr_pat_", URLSAFE, 27),
    "figma_token": from_alphabet("figd_", URLSAFE, 40),
    "google_client_secret": from_alphabet("GOCSPX-", URLSAFE, 28),
    "groq_key": from_alphabet("gsk_", BASE62, 52),
    "mailchimp_key": from_alphabet("", HEX, 32, "-us14"),
    "notion_token": from_parts(
        from_pattern("ntn_%##########"), from_alphabet("", BASE62, 35)
    ),
    "square_token": from_alphabet("EAAA", URLSAFE, 60),
    "tailscale_key": from_parts(
        from_alphabet("tskey-auth-k", BASE62, 10), from_alphabet("CNTRL-", BASE62, 32)
    ),
    # Credentials of invented vendors, or of none
    "courier_key": from_alphabet("prcl_prod_", BASE62, 30),
    "grouped_key": with_groups_of_four(from_alphabet("", BASE36, 20), "-"),
    "irrigation_key": from_parts(
        from_alphabet("agw.", HEX, 8), from_alphabet(".", BASE62, 26)
    ),
    "laboratory_key": from_alphabet("lims2-", BASE58, 28),
    "short_token": from_alphabet("", BASE62, 16),
    # Government identifiers
    "cl_rut": from_pattern("1#.###.###-K"),
    "ie_pps": from_pattern("%######TA"),
    "il_identity": make_luhn_generator("3#######"),
    "it_fiscal_code": from_pattern("@@@@@@8#M1%F205@"),
    "mx_curp": from_pattern("@A@@8#051%MJCRRN0#"),
    "nz_ird": from_pattern("1##-###-###"),
    "uk_utr": from_pattern("%#### #####"),
    "za_identity": make_luhn_generator("8#031%5###08"),
    # Financial accounts
    "discover_spaced": with_groups_of_four(make_luhn_generator("6011" + "#" * 11)),
    "iban_at_spaced": with_groups_of_four(
        make_iban_generator("AT", from_pattern("20111" + "#" * 11))
    ),
    "iban_ch_spaced": with_groups_of_four(
        make_iban_generator("CH", from_pattern("00762" + "#" * 12))
    ),
    "iban_ie": make_iban_generator("IE", from_pattern("AIBK93" + "#" * 12)),
    "jp_bank_account": from_pattern("%######"),
    "nz_bank_account": from_pattern("12-3###-0######-00"),
    "solana_address": from_alphabet("", BASE58, 44),
    "visa_full_width": DEV_GLOBALS["as_full_width"](
        with_groups_of_four(DEV_GLOBALS["VISA"], "-")
    ),
    # Telephone numbers
    "phone_it": from_pattern("+39 347 ### ####"),
    "phone_ke": from_pattern("0722 ### ###"),
    "phone_mx": from_pattern("+52 33 %### ####"),
    "phone_ph": from_pattern("0917-###-####"),
    "phone_pl": from_pattern("60# ### ###"),
    "phone_tr": from_pattern("0532 ### ## ##"),
}
