// Eclipse Tahu's codec. Its high-level form predates arrays, so this uses its protobuf class.
const serve = require("./serve");
const { Payload } = require("sparkplug-payload/lib/sparkplugPayloadProto").org.eclipse.tahu.protobuf;
const sparkplug = require("sparkplug-payload").get("spBv1.0");

serve({
  encode: (payload) => Buffer.from(Payload.encode(Payload.fromObject(payload)).finish()).toString("hex"),
  decode(hex) {
    const { seq, metrics } = sparkplug.decodePayload(Buffer.from(hex, "hex"));
    const plain = (value) => (value?.toNumber ? value.toNumber() : value);
    return { seq: plain(seq), metrics: Object.fromEntries(metrics.map((m) => [m.name, plain(m.value)])) };
  },
});
