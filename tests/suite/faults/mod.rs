//! Runs a client workload while faults are injected, then checks the clients' histories.
//!
//! By default each kind of fault is injected once. For a long run, set `CORDON_FAULTS` to a count and `CORDON_SEED` to
//! a number, and add `-- faults::nothing --nocapture`.

mod checker;
mod client;
mod cluster;
mod history;
mod inject;

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use cordon_tests::rand::rngs::StdRng;
use cordon_tests::rand::seq::SliceRandom;
use cordon_tests::rand::{RngExt, SeedableRng};
use cordon_tests::{DeploymentKind, deployment_tests};

use self::checker::Violation;
use self::client::Workload;
use self::cluster::Cluster;
use self::inject::Fault;

deployment_tests!(nothing_is_lost_leaked_or_unaudited);

fn parse_env_number(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.parse().expect(name))
}

fn nothing_is_lost_leaked_or_unaudited(kind: DeploymentKind) {
    let (seed, mut faults) = (parse_env_number("CORDON_SEED").unwrap_or(1), Fault::list_for(kind));
    let fault_count = parse_env_number("CORDON_FAULTS").map_or(faults.len(), |fault_count| fault_count as usize);
    let (mut cluster, mut rng) = (Cluster::start(kind), StdRng::seed_from_u64(seed));
    let mut workload = Workload::new(&cluster, seed);
    let mut injected_counts = BTreeMap::<Fault, usize>::new();
    workload.run_during(|| {
        for index in 0..fault_count {
            if index % faults.len() == 0 {
                faults.shuffle(&mut rng);
            }
            thread::sleep(Duration::from_millis(rng.random_range(200..1200)));
            let fault = faults[index % faults.len()];
            cluster.inject_fault(fault, &mut rng);
            *injected_counts.entry(fault).or_default() += 1;
        }
    });
    let violations = workload.check_consistency(&cluster);
    println!("{kind:?}, seed {seed}: {fault_count} faults {injected_counts:?}\n{}", workload.format_summary());
    assert!(violations.is_empty(), "seed {seed}: {violations:#?}");
}

/// Causes each kind of violation by modifying the database directly.
#[test]
fn the_checker_detects_injected_violations() {
    let cluster = Cluster::start(DeploymentKind::Embedded);
    let mut database = cluster.deployment.connect_database();
    let mut workload = Workload::new(&cluster, 1);
    workload.run_steps(40);
    assert_eq!(workload.check_consistency(&cluster), []);

    const TABLES: [&str; 3] = ["memories", "originals", "projections"];
    for table in TABLES {
        database.execute(&format!("CREATE TABLE kept_{table} AS SELECT * FROM {table}"));
    }
    database.execute(
        "CREATE TRIGGER endless_reads AFTER UPDATE ON requests WHEN NEW.status = 'exhausted'
        BEGIN UPDATE requests SET status = 'approved', reads_left = 1 WHERE id = NEW.id; END",
    );
    workload.run_steps(40);
    for table in TABLES {
        database.execute(&format!("INSERT OR IGNORE INTO {table} SELECT * FROM kept_{table}"));
    }
    database.execute("DELETE FROM memories WHERE owner = 'user1'");
    database.execute("UPDATE tokens SET user_name = 'user0' WHERE user_name = 'user2' AND kind = 'agent'");
    database.execute("DELETE FROM audit WHERE action = 'memory.search'");

    let violations = workload.check_consistency(&cluster);
    for expected in [
        Violation::Lost,
        Violation::ServedAfterErasure,
        Violation::Leaked,
        Violation::GrantExceeded,
        Violation::Unaudited,
        Violation::BrokenChain,
    ] {
        assert!(violations.iter().any(|(violation, _)| *violation == expected), "{expected:?} was not detected");
    }
}
