// hookwhy's recording plugin. OpenCode loads it twice: ahead of the other plugins, and behind them.
// It changes nothing, catches every error and waits for nothing: each call is one line to a separate process.
import { spawn } from "node:child_process"
import { existsSync, readFileSync, realpathSync } from "node:fs"
import { fileURLToPath } from "node:url"

const LOADED_AT = Date.now()
const MOST_UNSENT = 64 << 20
const HOOKS = ["chat.message", "tool.execute.before", "tool.execute.after"]
const EVENTS = /^(session\.(created|updated|idle|error|compacted)|permission\.asked)$/
const PARTS = ["tool", "step-finish"]

const has = (word) => process.argv.includes(word)
const headless = has("run") && !has("-i") && !has("--interactive") // it rejects every permission request itself
const calls = new WeakMap() // from a call's `input` to the arguments that its tool will get
let pipe

function open([program, ...words]) {
  pipe = null
  const child = spawn(program, [...words, String(process.pid)], {
    cwd: "/",
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  })
  for (const source of [child, child.stdin]) source.on("error", () => (pipe = null))
  child.unref()
  pipe = child.stdin
}

const quietly = (action) => async (...given) => {
  try {
    action(...given)
  } catch {}
}

// OpenCode reports nothing of a plugin whose import failed. Bun keeps that failure, and a second import gives the same
// error without running the file. So only a file that OpenCode has certainly tried, and that has not loaded, is asked for.
function failedImports(config) {
  const files = config.plugin_origins.map(({ spec }) => [spec].flat()[0]).filter((url) => /^file:.*\.[mc]?[jt]s$/.test(url))
  const isLoaded = (url) => realpathSync(fileURLToPath(url)) in require.cache
  const hasOtherEntry = (url) => {
    const manifest = new URL("package.json", url)
    return existsSync(manifest) && /"(main|exports)"\s*:/.test(readFileSync(manifest, "utf8"))
  }
  if (!files.some((url) => url.endsWith("/hookwhy-witness-last.js") && isLoaded(url))) return [] // another kind of loader
  return files.filter((url) => existsSync(new URL(url)) && !isLoaded(url) && !hasOtherEntry(url))
}

function described(thrown) {
  const error = thrown?.errors?.[0] ?? thrown
  const { file, line, column } = error?.position ?? {}
  return error?.name === "BuildMessage" ? `${error}\n    at ${file}:${line}:${column}` : String(error?.stack ?? error)
}

export const recorder = (side, relay) => async (context) => {
  const send = (name, fields) => {
    if (pipe === undefined) open(relay)
    if (!pipe || pipe.writableLength > MOST_UNSENT) return
    const times = { at: Date.now(), clock: performance.now() }
    pipe.write(JSON.stringify({ name, side, directory: context.directory, ...times, ...fields }) + "\n")
  }
  const observe = (name) => (input, output) => {
    if (name !== "tool.execute.before") return send(name, { input, output })
    if (!calls.has(input)) calls.set(input, output.args)
    send(name, { input, args: calls.get(input), assigned: output.args === calls.get(input) ? undefined : output.args })
  }
  const hooks = Object.fromEntries(HOOKS.map((name) => [name, quietly(observe(name))]))
  if (side === "first") return hooks
  return {
    ...hooks,
    config: quietly((config) => {
      send("config", { headless, since: LOADED_AT, plugins: config.plugin?.map((each) => [each].flat()[0]) })
      for (const plugin of failedImports(config))
        import(plugin).catch(quietly((error) => send("plugin.failed", { plugin, error: described(error) })))
    }),
    dispose: quietly(() => send("dispose")),
    event: quietly(({ event }) => {
      if (EVENTS.test(event.type)) send(event.type, event.properties)
      const part = event.type === "message.part.updated" && event.properties.part
      if (PARTS.includes(part.type) && !["pending", "running"].includes(part.state?.status)) send(part.type, { part })
    }),
  }
}
