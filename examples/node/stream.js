// A client built from the protos alone. It streams a CSV file, whose header names the channels,
// as a replay, and prints each decision.
//   npm install && node stream.js 127.0.0.1:50051 sim-lathe-1 signal.csv
const fs = require("node:fs");
const path = require("node:path");
const grpc = require("@grpc/grpc-js");
const loader = require("@grpc/proto-loader");

const [address, machine, file] = process.argv.slice(2);
const protos = loader.loadSync("cutwatch/v1/gateway.proto", {
  includeDirs: [path.join(__dirname, "../../protos")],
  enums: String,
  longs: Number,
  defaults: true,
});
const { GatewayService } = grpc.loadPackageDefinition(protos).cutwatch.v1;

const lines = fs.readFileSync(file, "utf8").trim().split(/\r?\n/);
const [names, ...rows] = lines.map((line) => line.split(","));

function chunk(first, rateHz) {
  const values = rows.slice(first, first + 1000).flat();
  const samples = Buffer.alloc(4 * values.length);
  values.forEach((text, place) => samples.writeFloatLE(parseFloat(text), 4 * place));
  return { blocks: [{ rateHz, firstIndex: first, channelCount: names.length, samples }] };
}

const call = new GatewayService(address, grpc.credentials.createInsecure()).Monitor();
const channels = names.map((name) => ({ name }));
call.write({ open: { machine, streamId: crypto.randomUUID(), mode: "STREAM_MODE_REPLAY", channels } });
call.on("data", ({ opened, outputs }) => {
  if (opened) {
    for (let first = 0; first < rows.length; first += 1000) {
      call.write({ chunk: chunk(first, opened.channels[0].rateHz) });
    }
    call.end();
  }
  for (const { decision } of outputs) {
    if (decision) console.log(decision.hop, decision.status, decision.anomaly?.score);
  }
});
call.on("error", (error) => {
  console.error(error.details);
  process.exitCode = 1;
});
