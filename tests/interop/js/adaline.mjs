// Validates our messages, and merges each stream, with Adaline's own package.
import { json } from "node:stream/consumers";
import { Message, PartialChatResponse, mergePartialMessages } from "@adaline/types";

const { streams, messages } = await json(process.stdin);
for (const message of messages) Message().parse(message);
const merge = items => mergePartialMessages(items.map(item => PartialChatResponse.parse(item)));
console.log(JSON.stringify(streams.map(merge)));
