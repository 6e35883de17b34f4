// node-opcua, as a PLC's server and as a SCADA system's client.
const serve = require("./serve");
const { OPCUACertificateManager } = require("node-opcua-certificate-manager");

const pki = (rootFolder, automaticallyAcceptUnknownCertificate) =>
  new OPCUACertificateManager({ rootFolder, automaticallyAcceptUnknownCertificate, disableFileWatchers: true });
const values = {};
const reads = {};
const written = new Set();
let server, space, client, session;

serve({
  // It takes only signed sessions, of one user with one certificate.
  async listen(port, folder, trusted, password) {
    const { OPCUAServer } = require("node-opcua-server");
    const serverCertificateManager = pki(folder, false);
    await serverCertificateManager.initialize();
    await serverCertificateManager.trustCertificate(require("node:fs").readFileSync(trusted));
    server = new OPCUAServer({
      port,
      host: "127.0.0.1",
      hostname: "127.0.0.1",
      serverCertificateManager,
      userCertificateManager: pki(`${folder}/users`, false),
      securityModes: [2, 3],
      allowAnonymous: false,
      userManager: { isValidUser: (user, given) => user === "cell" && given === password },
    });
    await server.initialize();
    space = server.engine.addressSpace;
    space.registerNamespace("urn:plc");
    return server.certificateFile;
  },
  add(nodes) {
    for (const [name, [dataType, value]] of Object.entries(nodes)) {
      const variable = space.getNamespace("urn:plc").addVariable({
        organizedBy: space.rootFolder.objects,
        nodeId: `s=${name}`,
        browseName: name,
        dataType,
        valueRank: Array.isArray(value) ? 1 : -1,
      });
      const arrayType = Array.isArray(value) ? 1 : 0;
      const typed = (next) => (dataType === "ByteString" ? Buffer.from(next, "hex") : next);
      const set = (next) => variable.setValueFromSource({ dataType, arrayType, value: typed(next) });
      values[name] = { variable, set };
      values[name].set(value);
      const read = variable.readAttribute.bind(variable);
      variable.readAttribute = (...given) => ((reads[name] = (reads[name] ?? 0) + 1), read(...given));
      const write = variable.writeValue.bind(variable);
      variable.writeValue = (...given) => (written.add(name), write(...given));
    }
  },
  start: () => server.start().then(() => null),
  set: (changes) => void Object.entries(changes).forEach(([name, value]) => values[name].set(value)),
  block(name, start, samples, counterName, counter) {
    const ring = Float32Array.from(values[name].variable.readValue().value.value);
    ring.set(samples, start);
    values[name].set(ring);
    values[counterName].set(counter);
  },
  get: (names) => Object.fromEntries(names.map((name) => [name, values[name].variable.readValue().value.value])),
  reads: (name) => reads[name] ?? 0,
  written: () => [...written],

  async prepare(folder, securityMode) {
    const { OPCUAClient } = require("node-opcua-client");
    const clientCertificateManager = pki(folder, true);
    await clientCertificateManager.initialize();
    client = OPCUAClient.create({
      clientCertificateManager,
      securityMode,
      securityPolicy: securityMode === "None" ? "None" : "Basic256Sha256",
      endpointMustExist: false,
      connectionStrategy: { maxRetry: 0 },
    });
    await client.createDefaultCertificate();
    return client.certificateFile;
  },
  async connect(url) {
    await client.connect(url);
    session = await client.createSession();
  },
  async browse(node) {
    const { references } = await session.browse(node);
    return Object.fromEntries(references.map((each) => [each.browseName.name, each.nodeId.toString()]));
  },
  read: async (nodeId) => (await session.read({ nodeId })).value.value,
  write: async (nodeId, dataType, value) =>
    (await session.write({ nodeId, attributeId: 13, value: { value: { dataType, value } } })).name,
});
