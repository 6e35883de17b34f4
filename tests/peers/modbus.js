// modbus-serial, as a PLC's server. A test reads and writes its memory as bytes.
const serve = require("./serve");
const { ServerTCP } = require("modbus-serial");

const memories = {};
const written = new Set();
const memory = (unit) => (memories[unit] ??= Buffer.alloc(2 * 65536));
const LAST = 59999;

function read(address, count, unit) {
  if (address + count > LAST) throw { modbusErrorCode: 2 };
  return Array.from({ length: count }, (_, k) => memory(unit).readUInt16BE(2 * (address + k)));
}

const tables = {
  getHoldingRegister: (address, unit) => read(address, 1, unit)[0],
  getInputRegister: (address, unit) => read(address, 1, unit)[0],
  getMultipleHoldingRegisters: read,
  getMultipleInputRegisters: read,
  getCoil: (address, unit) => read(address, 1, unit)[0] !== 0,
  setRegister(address, value, unit) {
    written.add(address);
    memory(unit).writeUInt16BE(value, 2 * address);
  },
};

serve({
  listen: (port) =>
    new Promise((done) => new ServerTCP(tables, { host: "127.0.0.1", port }).on("initialized", () => done(null))),
  set: (unit, pieces) => void pieces.forEach(([address, hex]) => memory(unit).write(hex, 2 * address, "hex")),
  get: (unit, address, count) => read(address, count, unit),
  written: () => [...written],
});
