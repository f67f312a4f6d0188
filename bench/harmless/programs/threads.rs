//! Threads with a mutex and a caught panic. With an argument, one then overflows its stack.
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::{env, panic, ptr, thread};

fn descend(depth: u64) -> u64 {
    let frame = [depth; 32];
    let below = if depth < u64::MAX { descend(depth + 1) } else { 0 };
    below ^ unsafe { ptr::read_volatile(&frame) }[0]
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    let counts = Arc::new(Mutex::new(BTreeMap::new()));
    let mut workers = Vec::new();
    for index in 0..4u64 {
        let counts = Arc::clone(&counts);
        workers.push(thread::spawn(move || {
            for i in 0..30_000 {
                let key = (i * i % 9973 + index).to_string();
                *counts.lock().unwrap().entry(key).or_insert(0) += 1;
            }
            assert!(index != 3);
        }));
    }
    let ends: Vec<_> = workers.into_iter().map(|worker| worker.join().is_ok()).collect();
    println!("{:?} {}", ends, counts.lock().unwrap().len());
    if env::args().len() > 1 {
        println!("{:?}", thread::spawn(|| descend(0)).join().is_ok());
    }
}
