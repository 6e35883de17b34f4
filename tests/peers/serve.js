// Answers each JSON line of standard input, [name, ...arguments], with one line of JSON.
const readline = require("node:readline");

const say = (answer) => process.stdout.write(`${JSON.stringify(answer)}\n`);
console.log = console.error;

module.exports = async (methods) => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [name, ...given] = JSON.parse(line);
    try {
      say({ result: (await methods[name](...given)) ?? null });
    } catch (error) {
      say({ error: error.message });
    }
  }
  process.exit();
};
