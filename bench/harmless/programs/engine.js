// Worker threads, libuv's pool and a child; or the faults that V8 turns into exceptions.
"use strict";
const { execFileSync } = require("child_process");
const { pbkdf2 } = require("crypto");
const { once } = require("events");
const { promisify } = require("util");
const { Worker, isMainThread, workerData } = require("worker_threads");

function churn(total) {
  for (let round = 0; round < 20; round++) {
    const rows = Array.from({ length: 2000 }, (_, id) => ({ id, name: `row ${id * round}` }));
    Atomics.add(total, 0, JSON.stringify(rows).length);
  }
}

async function workers() {
  const total = new Int32Array(new SharedArrayBuffer(4));
  const ends = [0, 1, 2].map(() => once(new Worker(__filename, { workerData: total }), "exit"));
  const key = await promisify(pbkdf2)("word", "salt", 30000, 16, "sha256");
  const echoed = execFileSync("echo", ["child"]).toString();
  console.log(await Promise.all(ends), total[0], key.toString("hex"), echoed);
}

function traps() {
  // (module (memory 1) (func (export "load") (param i32) (result i32) (i32.load (local.get 0))))
  const bytes = Buffer.from("0061736d01000000" + "01060160017f017f" + "03020100" + "0503010001" +
                            "070801046c6f61640000" + "0a0901070020002802000b", "hex");
  const { load } = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
  const descend = (depth) => descend(depth + 1) + 1;
  const caught = {};
  for (let i = 0; i < 10000; i++) {
    try {
      i % 100 ? load(1 << 20) : descend(0);
    } catch (error) {
      caught[error.name] = (caught[error.name] || 0) + 1;
    }
  }
  console.log(caught);
}

if (isMainThread) {
  ({ workers, traps })[process.argv[2]]();
} else {
  churn(workerData);
}
