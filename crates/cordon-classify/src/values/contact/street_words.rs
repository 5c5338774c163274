//! Word lists for street addresses.

use crate::values::word_set::WordSet;

/// Street types that follow a number and a name: `12 Elm Street`.
pub(crate) static TYPES_AFTER_NAME: WordSet = WordSet::new(
    "street st road rd avenue ave av boulevard blvd lane ln terrace tce crescent cres parkway pkwy highway hwy mews
    gardens gdns grove close court ct drive dr place pl square sq circle cir row way trail quay wharf parade
    esplanade alley plaza turnpike pike broadway causeway embankment cottages villas marg nagar salai colony",
);

/// Street types that are also common in other names, so they need more evidence.
pub(crate) static AMBIGUOUS_TYPES_AFTER_NAME: WordSet = WordSet::new(
    "park hill hills view walk green loop path rise ridge run point pass bend cove creek crossing heights hollow
    landing meadow meadows vale yard gate end field fields croft chase bank brae wynd circuit estate house
    apartments towers manor commons glen junction harbor harbour springs valley",
);

/// Street types that are unambiguous even in lower case.
pub(crate) static UNAMBIGUOUS_TYPES: WordSet =
    WordSet::new("street st road rd avenue ave boulevard blvd lane terrace crescent");

/// Street types that precede the name: `12 rue Oberkampf`, `Calle Mayor 14`.
pub(crate) static TYPES_BEFORE_NAME: WordSet = WordSet::new(
    "rue avenue av avda ave boulevard bd bld blvd allée allee impasse chemin quai cours route place passage square
    calle c/ avenida paseo pº plaza pza camino carrera cra carretera calzada ronda travesía pasaje jirón jr carrer
    passeig rambla rua r travessa alameda praça estrada largo rodovia via viale piazza piazzale corso vicolo strada
    str lungomare ul ulica ulicy al aleja aleje os plac náměstí třída bulevardul calea jalan jl jln lorong đường
    phố soi thanon ул улица улице пр проспект пер переулок бульвар шоссе наб вул вулиця οδός λεωφόρος odos rehov
    sharia",
);

/// The `TYPES_BEFORE_NAME` that are also English words or initials.
pub(crate) static AMBIGUOUS_TYPES_BEFORE_NAME: WordSet =
    WordSet::new("via route place passage square r al os str jr av ave bd plaza cours largo ul");

/// Street types between the name and the number: `Berliner Straße 5`.
pub(crate) static TYPES_BEFORE_NUMBER: WordSet = WordSet::new(
    "straße strasse str weg allee platz gasse damm ufer chaussee landstraße straat laan gata gatan väg vägen vej
    gade allé vei veg utca út útja körút tér u caddesi cad cd sokak sokağı sok sk bulvarı mahallesi mah iela gatvė
    tänav ulica cesta улица проспект",
);

/// Suffixes that make a single word a street name: `Hauptstraße 5`.
pub(crate) const STREET_SUFFIXES: &[&str] = &[
    "straße", "strasse", "str", "weg", "allee", "platz", "gasse", "damm", "ufer", "chaussee", "steig", "graben",
    "markt", "straat", "laan", "gracht", "kade", "plein", "singel", "dijk", "dreef", "steeg", "gatan", "gata", "vägen",
    "gränd", "torget", "vej", "gade", "stræde", "veien", "vegen", "katu", "kuja", "polku", "ntie", "braut", "vegur",
    "stræti",
];

/// Unit designators, which precede an apartment or floor number.
pub(crate) static ADDRESS_UNITS: WordSet = WordSet::new(
    "apt apartment apto ap app appt appartement flat unit suite ste floor fl level building bldg block blk tower
    room lot plot house sector phase no nr nº n° n núm número bis ter piso puerta planta depto dpto dept interior
    int col colonia cp cep andar bloco casa sala esq dto izq dcha étage bât bâtiment scala interno og eg whg
    wohnung stock top bus lgh tv th m lok kat daire d rt rw kav д дом кв корп стр буд brgy barangay purok sitio
    mz manzana lote urb kel kec mah moo",
);

/// Unit designators that occur only in addresses.
pub(crate) static DWELLING_UNITS: WordSet = WordSet::new("apt apto depto piso whg wohnung daire quận phường кв");

/// Particles inside street and town names.
pub(crate) static NAME_PARTICLES: WordSet = WordSet::new(
    "de del la las los el le les du des d l di dei della delle degli da do dos das van der den von am an im upon sur
    en y e",
);

pub(crate) static STATE_CODES: WordSet = WordSet::new(
    "al ak az ar ca co ct de dc fl ga hi id il in ia ks ky la me md ma mi mn ms mo mt ne nv nh nj nm ny nc nd oh ok
    or pa ri sc sd tn tx ut vt va wa wv wi wy pr nsw vic qld tas act sa nt aa ae ap",
);

/// Words that introduce an address.
pub(crate) static ADDRESS_LEAD_WORDS: WordSet = WordSet::new("at to is from of on in address now was it's s into");

/// Words that introduce a business address, which is not personal data.
pub(crate) static BUSINESS_PREMISES_WORDS: WordSet = WordSet::new(
    "office offices hq headquarters venue warehouse depot store shop showroom restaurant cafe café hotel campus
    museum library conference meetup offsite datacenter datacentre büro oficina bureau",
);
pub(crate) static HOME_WORDS: WordSet =
    WordSet::new("home lives live living moved flat apartment house her his my their not");

pub(crate) static MONTH_NAMES: WordSet = WordSet::new(
    "january february march april may june july august september october november december jan feb mar apr jun jul
    aug sep sept oct nov dec",
);
