// The dialog that runs a job again, with other arguments or settings if the user gives any.

import { Problem, jobPath, send } from "./api.js";
import { field } from "./dialog.js";
import { h } from "./dom.js";
import { isFinal } from "./format.js";
import { jobAddress } from "./parts.js";

// An argument that is redacted or cut short, or that a line of text can't hold.
const INEXACT = /\[redacted\]|…$|[\r\n]|^$/;
const ALWAYS_TEXT = /(^|\.)(sparkConf|annotations)\./;

export function rerunDialog(job, { signal }) {
  const isExact = job.args !== null && !job.args.some((each) => INEXACT.test(each));
  const args = textarea("args", isExact ? job.args.join("\n") : "");
  const settings = textarea("settings", "", "e.g. executor.memory=8g");
  const hint = isExact
    ? "One on each line."
    : "They can't be shown in full. Leave this empty to keep them, or give them all, one a line.";
  let last = null;

  async function submit() {
    const body = { set: Object.fromEntries(linesOf(settings).map(readSetting)) };
    if (args.value !== args.defaultValue) body.args = linesOf(args);
    // A repeat of a request whose answer was lost must not make a second job.
    const text = JSON.stringify(body);
    if (last?.text !== text) last = { text, key: randomKey() };
    const headers = { "Idempotency-Key": last.key };
    const { id } = await send("POST", `${jobPath(job.id)}/rerun`, { body, headers, signal });
    location.hash = jobAddress(id);
  }

  return {
    title: "Rerun this job",
    content: [
      h(
        "p",
        {},
        "A new job of yours runs the same code, under today's config.",
        !isFinal(job.state) && " This one has not ended yet.",
      ),
      field("Arguments", args, hint),
      field("Other settings", settings, "One PATH=VALUE on each line, as for --set."),
    ],
    confirm: "Submit new job",
    submit,
  };
}

function textarea(name, text, placeholder) {
  const rows = Math.min(8, Math.max(2, text.split("\n").length));
  return h(
    "textarea",
    { name, rows, placeholder, spellcheck: "false", autocapitalize: "off" },
    text,
  );
}

const linesOf = ({ value }) => value.split("\n").filter((line) => line.trim());

/** As for `--set`, a value is text unless it is null, a list or a map. */
function readSetting(line) {
  const [path, value] = line.split(/=(.*)/).map((part) => part.trim());
  if (!path || value === undefined) {
    throw new Problem({ message: `${line}: this sets nothing.`, remedy: "Write PATH=VALUE." });
  }
  if (value !== "null" && (!/^[[{]/.test(value) || ALWAYS_TEXT.test(path))) return [path, value];
  try {
    return [path, JSON.parse(value)];
  } catch {
    const remedy = 'Write a list or a map as JSON, such as `["a", "b"]`.';
    throw new Problem({ message: `${path}: this is not JSON.`, remedy });
  }
}

/** `crypto.randomUUID` is missing from a page that comes over plain HTTP. */
const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
