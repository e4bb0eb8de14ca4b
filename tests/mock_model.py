"""A scripted model on loopback, with which the real agent CLIs run without an account.

    python mock_model.py FOLDER COMMAND...

runs the command with claude, codex, gemini, opencode and copilot pointed at the model. It writes their
settings into HOME, so give it a fresh one. FOLDER/steps.json is the script, and each request is appended
to FOLDER/requests.jsonl. A request that holds n tool results gets step n + 1. The last step repeats.

    {"write": [PATH, TEXT]}    {"read": END_OF_A_PATH_IN_THE_PROMPT}    {"shell": COMMAND}
    {"text": FINAL_MESSAGE}    {"error": 401 | 429 | 500 | 529 | "overflow" | "quota"}
    {"call": [TOOL, ARGUMENTS]}    {"answer": [STATUS, BODY, HEADERS]}    {"look": END_OF_A_PICTURES_PATH}

The answer to step n (from 1) reports 1000n input tokens, 100n of them cached, and 10n output tokens.
"""

import json
import os
import re
import subprocess
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def uid(prefix):
    return prefix + uuid.uuid4().hex[:20]


def tool_specs(api, body):
    """name -> tool definition, as offered in this request."""
    found, todo = {}, list(body.get("tools") or [])
    if api == "responses" and isinstance(body.get("input"), list):
        for item in body["input"]:
            todo += item.get("tools") or []
    while todo:
        t = todo.pop(0)
        inner = t.get("functionDeclarations") or t.get("tools")
        if inner:
            todo += inner
        else:
            t = t.get("function", t)
            found[t.get("name") or t.get("type")] = t
    return found


def tool_results(api, body):
    if api == "anthropic":
        return [
            b
            for m in body["messages"]
            if isinstance(m["content"], list)
            for b in m["content"]
            if b.get("type") == "tool_result"
        ]
    if api == "responses":
        return [i for i in body["input"] if i.get("type", "").endswith("call_output")]
    if api == "chat":
        return [m for m in body["messages"] if m["role"] == "tool"]
    return [p for c in body["contents"] for p in c.get("parts", []) if "functionResponse" in p]


def tool_call(step, tools):
    if "call" in step:
        return step["call"]
    if "look" in step:
        if "view_image" in tools:
            return "view_image", {"path": step["look"]}
        if "exec" in tools:
            return "exec", f"image(await tools.view_image({json.dumps({'path': step['look']})}))"
        step = {"read": step["look"]}
    if "read" in step:
        readers = {"Read": "file_path", "read_file": "file_path", "read": "filePath", "view": "path"}
        for name in readers.keys() & tools.keys():
            return name, {readers[name]: step["read"]}
        step = {"shell": f"cat {step['read']}"}
    if "write" in step:
        path, text = step["write"]
        added = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"
        if "write_file" in tools or "read_file" in tools:
            return "write_file", {"file_path": path, "content": text}
        if "write" in tools or "read" in tools:
            return "write", {"filePath": path, "content": text}
        if "create" in tools or "view" in tools:
            return "create", {"path": path, "file_text": text}
        if "apply_patch" in tools:
            return "apply_patch", patch
        if "exec_command" in tools:
            return "exec_command", {"cmd": f"apply_patch <<'PATCH'\n{patch}PATCH\n"}
        if "exec" in tools:
            return "exec", f"text(await tools.apply_patch({json.dumps(patch)}))"
        return "Write", {"file_path": path, "content": text}
    cmd = step["shell"]
    if "exec_command" in tools:
        return "exec_command", {"cmd": cmd, "yield_time_ms": 30000}
    if "exec" in tools:
        return "exec", "text(await tools.exec_command({}))".format(
            json.dumps({"cmd": cmd, "yield_time_ms": 30000})
        )
    name = (
        "run_shell_command"
        if "read_file" in tools
        else "bash"
        if {"bash", "read", "view"} & set(tools)
        else "Bash"
    )
    return name, {"command": cmd, "description": "run a command"}


def error(api, kind):
    status = {"overflow": 400, "quota": 400 if api == "anthropic" else 429}.get(kind, kind)
    if api == "anthropic":
        t, m = {
            401: ("authentication_error", "invalid x-api-key"),
            429: ("rate_limit_error", "This request would exceed your rate limit."),
            500: ("api_error", "Internal server error"),
            529: ("overloaded_error", "Overloaded"),
            "overflow": ("invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"),
            "quota": ("invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
        }[kind]
        return status, {"type": "error", "error": {"type": t, "message": m}}
    if api == "gemini":
        t, m = {
            401: ("UNAUTHENTICATED", "API key not valid."),
            429: ("RESOURCE_EXHAUSTED", "Resource has been exhausted (e.g. check quota)."),
            500: ("INTERNAL", "Internal error encountered."),
            529: ("UNAVAILABLE", "The model is overloaded."),
            "overflow": (
                "INVALID_ARGUMENT",
                "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576).",
            ),
            "quota": ("RESOURCE_EXHAUSTED", "You exceeded your current quota."),
        }[kind]
        return status, {"error": {"code": status, "message": m, "status": t}}
    t, c, m = {
        401: ("invalid_request_error", "invalid_api_key", "Incorrect API key provided."),
        429: ("tokens", "rate_limit_exceeded", "Rate limit reached."),
        500: ("server_error", None, "The server had an error."),
        529: ("server_error", None, "Overloaded"),
        "overflow": (
            "invalid_request_error",
            "context_length_exceeded",
            "Your input exceeds the context window of this model.",
        ),
        "quota": ("insufficient_quota", "insufficient_quota", "You exceeded your current quota."),
    }[kind]
    return status, {"error": {"type": t, "code": c, "message": m}}


def anthropic(body, call, text, n):
    usage = {
        "input_tokens": 900 * n,
        "cache_read_input_tokens": 100 * n,
        "cache_creation_input_tokens": 0,
        "output_tokens": 1,
    }
    block = (
        {"type": "tool_use", "id": uid("toolu_"), "name": call[0], "input": {}}
        if call
        else {"type": "text", "text": ""}
    )
    delta = (
        {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        if call
        else {"type": "text_delta", "text": text}
    )
    stop = "tool_use" if call else "end_turn"
    msg = {
        "id": uid("msg_"),
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [],
        "stop_reason": None,
        "usage": usage,
    }
    if not body.get("stream"):
        block.update({"input": call[1]} if call else {"text": text})
        return {**msg, "content": [block], "stop_reason": stop}
    return [
        {"type": "message_start", "message": msg},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10 * n}},
        {"type": "message_stop"},
    ]


def responses(body, call, text, n):
    if not call:
        item = {
            "type": "message",
            "role": "assistant",
            "id": uid("msg_"),
            "content": [{"type": "output_text", "text": text}],
        }
    elif isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": uid("call_"), "name": call[0], "input": call[1]}
    else:
        item = {
            "type": "function_call",
            "call_id": uid("call_"),
            "name": call[0],
            "arguments": json.dumps(call[1]),
        }
    usage = {
        "input_tokens": 1000 * n,
        "input_tokens_details": {"cached_tokens": 100 * n},
        "output_tokens": 10 * n,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 1010 * n,
    }
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": uid("resp_"), "usage": usage}},
    ]


def chat(body, call, text, n):
    delta = {"role": "assistant", "content": text}
    if call:
        delta = {
            "role": "assistant",
            "tool_calls": [
                {
                    "index": 0,
                    "id": uid("call_"),
                    "type": "function",
                    "function": {"name": call[0], "arguments": json.dumps(call[1])},
                }
            ],
        }
    base = {
        "id": uid("chatcmpl-"),
        "object": "chat.completion.chunk",
        "created": int(time.time()),
        "model": body["model"],
    }
    usage = {
        "prompt_tokens": 1000 * n,
        "completion_tokens": 10 * n,
        "total_tokens": 1010 * n,
        "prompt_tokens_details": {"cached_tokens": 100 * n},
    }
    stop = "tool_calls" if call else "stop"
    if not body.get("stream"):
        return {
            **base,
            "object": "chat.completion",
            "choices": [{"index": 0, "message": delta, "finish_reason": stop}],
            "usage": usage,
        }
    return [
        {**base, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {**base, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
        "[DONE]",
    ]


def gemini(body, call, text, n):
    usage = {
        "promptTokenCount": 1000 * n,
        "cachedContentTokenCount": 100 * n,
        "candidatesTokenCount": 10 * n,
        "totalTokenCount": 1010 * n,
    }

    def chunk(part, **kw):
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, **kw}], "usageMetadata": usage}

    if call:
        return [chunk({"functionCall": {"name": call[0], "args": call[1]}}, finishReason="STOP")]
    if not body["stream"]:
        return [chunk({"text": text}, finishReason="STOP")]
    half = len(text) // 2  # two chunks, as a real stream would
    return [chunk({"text": text[:half]}), chunk({"text": text[half:]}, finishReason="STOP")]


APIS = {"/messages": anthropic, "/responses": responses, "/chat/completions": chat, "enerateContent": gemini}


def server_sent(event):
    name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
    return f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def send(self, status, answer, headers=None):
        streamed = isinstance(answer, list)
        data = ("".join(map(server_sent, answer)) if streamed else json.dumps(answer)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.send_header("Content-Length", str(len(data)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def do_GET(self):
        self.send(404, {"error": {"message": "not found"}})

    do_HEAD = do_GET

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        path = self.path.split("?")[0]
        answer = next((answer for ending, answer in APIS.items() if path.endswith(ending)), None)
        if not answer:
            return self.do_GET()
        api, body, folder = answer.__name__, json.loads(raw), self.server.folder
        if api == "gemini":
            body["stream"] = "stream" in path
        with (folder / "requests.jsonl").open("a") as log:
            log.write(json.dumps(body) + "\n")
        steps = json.loads((folder / "steps.json").read_text())
        tools, number = tool_specs(api, body), len(tool_results(api, body))
        step = steps[min(number, len(steps) - 1)]
        if "answer" in step:
            return self.send(*step["answer"])
        if "error" in step:
            return self.send(*error(api, step["error"]))
        for kind in {"read", "look"} & set(step) if tools else ():
            step = {kind: re.search(rf"/[^\s\"\\]*{step[kind]}", raw.decode())[0]}
        if not tools:  # a side request: for a title, a route or a summary
            step = {"text": "A title"}
        events = answer(
            body, None if "text" in step else tool_call(step, tools), step.get("text"), number + 1
        )
        return self.send(200, events[0] if api == "gemini" and not body["stream"] else events)


def point_clis_at(url):
    """Write the CLIs' settings, and return their variables."""
    provider = f'name = "mock"\nbase_url = "{url}/v1"\nenv_key = "MOCK_API_KEY"\nwire_api = "responses"\n'
    provider += "stream_max_retries = 1\n"
    quiet = "analytics.enabled = false\nfeatures.plugins = false\n"  # or it waits 5 s for the network
    settings = {
        ".codex/config.toml": f'model_provider = "mock"\n{quiet}[model_providers.mock]\n{provider}',
        ".gemini/settings.json": json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}}),
    }
    for name, text in settings.items():
        (Path.home() / name).parent.mkdir(exist_ok=True)
        (Path.home() / name).write_text(text)
    sees_pictures = {"input": ["text", "image"], "output": ["text"]}
    opencode = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {"mock-model": {"cost": {"input": 3, "output": 15}, "modalities": sees_pictures}},
    }
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "MOCK_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": "dummy",
        "OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"mock": opencode}}),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_OFFLINE": "true",
    }


def main(folder, *command):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.folder = Path(folder)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.call(
        command, env={**os.environ, **point_clis_at(f"http://127.0.0.1:{server.server_port}")}
    )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
