//! Check-digit validation. Each function takes a number's upper-case letters and digits, without separators.

fn get_char_value(byte: u8) -> u32 {
    char::from(byte).to_digit(36).unwrap_or(0)
}

fn get_digit(number: &[u8], index: usize) -> u32 {
    number.get(index).copied().map_or(0, get_char_value)
}

fn get_last_byte(number: &[u8]) -> u8 {
    number.last().copied().unwrap_or(0)
}

fn get_slice(number: &[u8], start: usize, end: usize) -> &[u8] {
    number.get(start..end).unwrap_or_default()
}

/// Returns the sum of the leading characters' values, each multiplied by its weight.
fn compute_weighted_sum(number: &[u8], weights: impl IntoIterator<Item = u32>) -> u32 {
    number.iter().zip(weights).map(|(&byte, weight)| get_char_value(byte) * weight).sum()
}

/// Returns `number` modulo `modulus`, where each letter expands to two digits.
fn compute_remainder<'a>(number: impl IntoIterator<Item = &'a u8>, modulus: u32) -> u32 {
    number.into_iter().fold(0, |remainder, &byte| {
        (remainder * if byte.is_ascii_digit() { 10 } else { 100 } + get_char_value(byte)) % modulus
    })
}

fn has_check_character(number: &[u8], letters: &[u8], index: u32) -> bool {
    letters.get(index as usize) == Some(&get_last_byte(number))
}

/// Whether `number` has a valid two-digit month at `month_index` and day at `day_index`.
fn has_date(number: &[u8], month_index: usize, day_index: usize) -> bool {
    let read_two_digits = |offset| get_digit(number, offset) * 10 + get_digit(number, offset + 1);
    (1..=12).contains(&read_two_digits(month_index)) && (1..=31).contains(&read_two_digits(day_index))
}

pub(crate) fn is_always_valid(_: &[u8]) -> bool {
    true
}

pub(crate) fn is_valid_luhn(number: &[u8]) -> bool {
    let doubled =
        number.iter().rev().zip([1, 2].into_iter().cycle()).map(|(&byte, weight)| get_char_value(byte) * weight);
    doubled.map(|product| product / 10 + product % 10).sum::<u32>().is_multiple_of(10)
}

pub(crate) fn is_valid_iban(number: &[u8]) -> bool {
    compute_remainder(number.iter().skip(4).chain(number.iter().take(4)), 97) == 1
}

/// Verhoeff's scheme, in the dihedral group of order ten.
pub(crate) fn is_valid_verhoeff(number: &[u8]) -> bool {
    let permute = |digit: u32| look_up_digit(b"1576283094", digit);
    let product = number.iter().rev().enumerate().fold(0, |product: u32, (index, &byte)| {
        let next = (0..index % 8).fold(get_char_value(byte), |digit, _| permute(digit));
        let rotation = if product < 5 { product + next } else { product + 10 - next } % 5;
        rotation + 5 * u32::from((product < 5) != (next < 5))
    });
    product == 0
}

fn look_up_digit(table: &[u8], index: u32) -> u32 {
    get_digit(table, index as usize)
}

/// ISO 7064 MOD 11,10.
pub(crate) fn is_valid_mod_11_10(number: &[u8]) -> bool {
    let body = get_slice(number, 0, number.len().saturating_sub(1));
    let product = body.iter().fold(10, |product, &byte| ((get_char_value(byte) + product + 9) % 10 + 1) * 2 % 11);
    (product + get_char_value(get_last_byte(number))) % 10 == 1
}

pub(crate) fn is_valid_argentina_cuil(number: &[u8]) -> bool {
    compute_weighted_sum(number, [5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1]).is_multiple_of(11)
}

pub(crate) fn is_valid_australia_tfn(number: &[u8]) -> bool {
    compute_weighted_sum(number, [1, 4, 3, 7, 5, 8, 6, 9, 10]).is_multiple_of(11)
}

pub(crate) fn is_valid_australia_medicare(number: &[u8]) -> bool {
    compute_weighted_sum(number, [1, 3, 7, 9, 1, 3, 7, 9]) % 10 == get_digit(number, 8)
}

pub(crate) fn is_valid_belgium_national_number(number: &[u8]) -> bool {
    let check = compute_remainder(get_slice(number, 9, 11), 100);
    [&b""[..], b"2"]
        .iter()
        .any(|century| 97 - compute_remainder(century.iter().chain(get_slice(number, 0, 9)), 97) == check)
}

pub(crate) fn is_valid_brazil_cpf(number: &[u8]) -> bool {
    [9, 10].into_iter().all(|length: u32| {
        compute_weighted_sum(number, (2..=length + 1).rev()) * 10 % 11 % 10 == look_up_digit(number, length)
    })
}

pub(crate) fn is_valid_chile_rut(number: &[u8]) -> bool {
    let body: Vec<u8> = number.iter().rev().skip(1).copied().collect();
    has_check_character(number, b"0K987654321", compute_weighted_sum(&body, (2..=7).cycle()) % 11)
}

pub(crate) fn is_valid_china_resident_id(number: &[u8]) -> bool {
    let sum = compute_weighted_sum(number, [7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2]);
    has_date(number, 10, 12)
        && matches!(get_slice(number, 6, 8), b"19" | b"20")
        && has_check_character(number, b"10X98765432", sum % 11)
}

pub(crate) fn is_valid_czechia_birth_number(number: &[u8]) -> bool {
    compute_remainder(number, 11) == 0
}

pub(crate) fn is_valid_denmark_cpr(number: &[u8]) -> bool {
    has_date(number, 2, 0)
}

pub(crate) fn is_valid_estonia_personal_code(number: &[u8]) -> bool {
    let sums = [[1, 2, 3, 4, 5, 6, 7, 8, 9, 1], [3, 4, 5, 6, 7, 8, 9, 1, 2, 3]]
        .map(|weights| compute_weighted_sum(number, weights) % 11);
    has_date(number, 3, 5) && sums.into_iter().find(|sum| *sum < 10).unwrap_or(0) == get_digit(number, 10)
}

pub(crate) fn is_valid_finland_hetu(number: &[u8]) -> bool {
    let digits = get_slice(number, 0, 6).iter().chain(get_slice(
        number,
        number.len().saturating_sub(4),
        number.len().saturating_sub(1),
    ));
    has_date(number, 2, 0)
        && has_check_character(number, b"0123456789ABCDEFHJKLMNPRSTUVWXY", compute_remainder(digits, 31))
}

pub(crate) fn is_valid_france_nir(number: &[u8]) -> bool {
    matches!(get_digit(number, 0), 1 | 2)
        && 97 - compute_remainder(get_slice(number, 0, 13), 97) == compute_remainder(get_slice(number, 13, 15), 100)
}

pub(crate) fn is_valid_hong_kong_id(number: &[u8]) -> bool {
    (36 * 9 + compute_weighted_sum(number, (1..=8).rev())).is_multiple_of(11)
}

pub(crate) fn is_valid_ireland_pps(number: &[u8]) -> bool {
    has_check_character(number, b"WABCDEFGHIJKLMNOPQRSTUV", compute_weighted_sum(number, (2..=8).rev()) % 23)
}

pub(crate) fn is_valid_italy_fiscal_code(number: &[u8]) -> bool {
    const ODD_POSITION_VALUES: [u32; 26] =
        [1, 0, 5, 7, 9, 13, 15, 17, 19, 21, 2, 4, 18, 20, 11, 3, 6, 8, 12, 14, 16, 10, 22, 25, 24, 23];
    let get_weight = |(index, &byte): (usize, &u8)| {
        let rank = if byte.is_ascii_digit() { get_char_value(byte) } else { get_char_value(byte) - 10 };
        if index % 2 == 0 { ODD_POSITION_VALUES.get(rank as usize).copied().unwrap_or(0) } else { rank }
    };
    get_slice(number, 0, 15).iter().enumerate().map(get_weight).sum::<u32>() % 26 + 10
        == get_char_value(get_last_byte(number))
}

pub(crate) fn is_valid_japan_my_number(number: &[u8]) -> bool {
    has_check_character(number, b"00987654321", compute_weighted_sum(number, [6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2]) % 11)
}

/// Numbers issued since 2020 have no check digit, so this validates the date and the sex-and-century digit instead.
pub(crate) fn is_valid_korea_rrn(number: &[u8]) -> bool {
    has_date(number, 2, 4) && (1..=8).contains(&get_digit(number, 6))
}

pub(crate) fn is_valid_malaysia_mykad(number: &[u8]) -> bool {
    has_date(number, 2, 4)
}

pub(crate) fn is_valid_mexico_curp(number: &[u8]) -> bool {
    has_date(number, 6, 8)
}

pub(crate) fn is_valid_mexico_clabe(number: &[u8]) -> bool {
    compute_weighted_sum(number, [3, 7, 1].into_iter().cycle().take(17).chain([1])).is_multiple_of(10)
}

pub(crate) fn is_valid_netherlands_bsn(number: &[u8]) -> bool {
    compute_weighted_sum(number, [9, 8, 7, 6, 5, 4, 3, 2, 10]).is_multiple_of(11)
}

pub(crate) fn is_valid_norway_birth_number(number: &[u8]) -> bool {
    compute_weighted_sum(number, [3, 7, 6, 1, 8, 9, 4, 5, 2, 1]).is_multiple_of(11)
        && is_valid_argentina_cuil(number)
        && has_date(number, 2, 0)
}

pub(crate) fn is_valid_poland_pesel(number: &[u8]) -> bool {
    compute_weighted_sum(number, [1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1]).is_multiple_of(10)
}

pub(crate) fn is_valid_portugal_nif(number: &[u8]) -> bool {
    has_check_character(number, b"00987654321", compute_weighted_sum(number, (2..=9).rev()) % 11)
}

pub(crate) fn is_valid_romania_cnp(number: &[u8]) -> bool {
    has_date(number, 3, 5)
        && has_check_character(
            number,
            b"01234567891",
            compute_weighted_sum(number, [2, 7, 9, 1, 4, 6, 3, 5, 8, 2, 7, 9]) % 11,
        )
}

pub(crate) fn is_valid_russia_snils(number: &[u8]) -> bool {
    compute_weighted_sum(number, (1..=9).rev()) % 101 % 100 == compute_remainder(get_slice(number, 9, 11), 100)
}

pub(crate) fn is_valid_singapore_nric(number: &[u8]) -> bool {
    let sum = compute_weighted_sum(get_slice(number, 1, 8), [2, 7, 6, 5, 4, 3, 2]);
    match number.first() {
        Some(b'S') => has_check_character(number, b"JZIHGFEDCBA", sum % 11),
        Some(b'T') => has_check_character(number, b"JZIHGFEDCBA", (sum + 4) % 11),
        Some(b'F') => has_check_character(number, b"XWUTRQPNMLK", sum % 11),
        Some(b'G') => has_check_character(number, b"XWUTRQPNMLK", (sum + 4) % 11),
        _ => false,
    }
}

pub(crate) fn is_valid_south_africa_id(number: &[u8]) -> bool {
    has_date(number, 2, 4) && get_digit(number, 10) <= 1 && is_valid_luhn(number)
}

/// A DNI, or a foreigner's NIE, whose X, Y or Z counts as 0, 1 or 2.
pub(crate) fn is_valid_spain_dni(number: &[u8]) -> bool {
    let digits: Vec<u8> =
        get_slice(number, 0, 8).iter().map(|&byte| if byte >= b'X' { byte - b'X' + b'0' } else { byte }).collect();
    digits.iter().all(u8::is_ascii_digit)
        && has_check_character(number, b"TRWAGMYFPDXBNJZSQVHLCKE", compute_remainder(&digits, 23))
}

pub(crate) fn is_valid_sweden_personal_number(number: &[u8]) -> bool {
    let last_ten_digits = get_slice(number, number.len().saturating_sub(10), number.len());
    has_date(last_ten_digits, 2, 4) && is_valid_luhn(last_ten_digits)
}

pub(crate) fn is_valid_switzerland_ahv(number: &[u8]) -> bool {
    compute_weighted_sum(number, [1, 3].into_iter().cycle()).is_multiple_of(10)
}

pub(crate) fn is_valid_taiwan_id(number: &[u8]) -> bool {
    let letter_code = b"ABCDEFGHJKLMNPQRSTUVXYWZIO".iter().zip(10..).find(|(letter, _)| number.first() == Some(letter));
    let sum = compute_weighted_sum(get_slice(number, 1, 10), [8, 7, 6, 5, 4, 3, 2, 1, 1]);
    matches!(get_digit(number, 1), 1 | 2)
        && letter_code.is_some_and(|(_, code): (_, u32)| (code / 10 + code % 10 * 9 + sum).is_multiple_of(10))
}

pub(crate) fn is_valid_thailand_id(number: &[u8]) -> bool {
    (11 - compute_weighted_sum(number, (2..=13).rev()) % 11) % 10 == get_digit(number, 12)
}

pub(crate) fn is_valid_turkey_id(number: &[u8]) -> bool {
    compute_weighted_sum(number, [7, 9, 7, 9, 7, 9, 7, 9, 7]) % 10 == get_digit(number, 9)
        && compute_weighted_sum(number, [1; 10]) % 10 == get_digit(number, 10)
}

pub(crate) fn is_valid_uk_nhs_number(number: &[u8]) -> bool {
    compute_weighted_sum(number, (1..=10).rev()).is_multiple_of(11)
}

pub(crate) fn is_valid_uk_national_insurance(number: &[u8]) -> bool {
    (b'A'..=b'D').contains(&get_last_byte(number))
        && !get_slice(number, 0, 2).iter().any(|letter| b"DFIUV".contains(letter))
}

pub(crate) fn is_valid_us_ssn(number: &[u8]) -> bool {
    !matches!(get_slice(number, 0, 3), b"000" | b"666")
        && get_slice(number, 3, 5) != b"00"
        && get_slice(number, 5, 9) != b"0000"
}
