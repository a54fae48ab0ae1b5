// Reads response bodies with a protocol's real client, which gets them from a mock fetch.
import { json } from "node:stream/consumers";
import { HttpAgent } from "@ag-ui/client";
import { DefaultChatTransport, getToolName, isToolUIPart, readUIMessageStream } from "ai";

const url = "http://127.0.0.1/unused";
const answering = body => async () => new Response(body, { headers: { "content-type": "text/event-stream" } });

async function aiSdk(body) {
  const transport = new DefaultChatTransport({ api: url, fetch: answering(body) });
  const stream = await transport.sendMessages({ chatId: "c", messages: [], trigger: "submit-message" });
  let parts = [], failed = false;
  for await (const message of readUIMessageStream({ stream, onError: () => (failed = true) })) {
    parts = message.parts;
  }
  const joined = type => parts.filter(part => part.type === type).map(part => part.text).join("");
  const calls = parts
    .filter(part => isToolUIPart(part) && part.state === "input-available")
    .map(part => [part.toolCallId, getToolName(part), part.input]);
  return { text: joined("text"), reasoning: joined("reasoning"), calls, failed };
}

async function agUi(body) {
  const agent = new HttpAgent({ url, fetch: answering(body) });
  let failed = false;
  await agent.runAgent({}, { onRunErrorEvent: () => void (failed = true) });
  const joined = role => agent.messages.filter(m => m.role === role).map(m => m.content ?? "").join("");
  const calls = agent.messages
    .flatMap(message => message.toolCalls ?? [])
    .map(call => [call.id, call.function.name, JSON.parse(call.function.arguments)]);
  return { text: joined("assistant"), reasoning: joined("reasoning"), calls, failed };
}

const { protocol, bodies } = await json(process.stdin);
const rebuilt = [];
for (const body of bodies) rebuilt.push(await (protocol === "ai-sdk" ? aiSdk : agUi)(body));
console.log(JSON.stringify(rebuilt));
