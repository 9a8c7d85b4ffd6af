"""A model behind an OpenAI-compatible server."""

import json
import os
import re
import threading
import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from jaxbias.agents.protocol import Agent, Deliver, Prompt, Reply
from jaxbias.errors import InputError, summarise
from jaxbias.runtime.checks import whole_number

DEFAULT_CONCURRENCY, DEFAULT_MAX_TOKENS = 8, 1024
RETRIES, TIMEOUT_SECONDS = 5, 300
# After Ctrl-C or an error, replies that are already being paid for get this long to arrive.
SECONDS_TO_FINISH = 10
_HEADERS_SENT = ("accept", "content-type", "user-agent")
_TOO_LONG = re.compile(
    r"(?i)context[ _-](length|size|window)|too (long|many tokens)|max(imum)?[ _]model[ _]len"
)


class Endpoint(Agent):
    """A model that a server runs. Call it with a text for its reply, or give it to `retrieve` or `choose`.

    A call is retried up to 5 times after a 429, a server's error or a lost connection. If the server refuses the
    temperature or the log-probabilities, they are left out.

    Args:
        model: The server's name for it.
        url: The server's base address, which most often ends in /v1.
        key_variable: The environment variable that holds the key. No key is sent unless this is given.
        concurrency: The most calls at a time.
        max_tokens: The most tokens in a reply, thinking included.

    Example:
        >>> import jaxbias as jb
        >>> jb.Endpoint("my-model", "http://127.0.0.1:8000/v1").name
        'my-model'
    """

    def __init__(
        self,
        model: str,
        url: str,
        *,
        key_variable: str | None = None,
        concurrency: int = DEFAULT_CONCURRENCY,
        max_tokens: int | None = None,
    ) -> None:
        self.name, self._url, self._variable = model, _checked(url), key_variable
        self.device, self.remarks = self._url, []
        self._concurrency = whole_number(concurrency, "the concurrency", least=1, most=256)
        self._limit = whole_number(
            DEFAULT_MAX_TOKENS if max_tokens is None else max_tokens, "max_tokens", least=1
        )
        self._key = _key_in(key_variable) if key_variable is not None else None
        self._settings: dict[str, Any] = {"temperature": 0, "max_tokens": self._limit, "logprobs": True}

    @property
    def identity(self) -> Any:
        return self._url, self.name, self._limit

    def reply_to(self, prompts: Sequence[Prompt], deliver: Deliver) -> None:
        """The first call goes alone, so that a fault in the set-up costs one."""
        deliver(0, self._reply(prompts[0]))
        waiting, stopped, errors = iter(range(1, len(prompts))), threading.Event(), []

        def work() -> None:
            try:
                while not stopped.is_set() and (at := next(waiting, None)):
                    deliver(at, self._reply(prompts[at]))
            except BaseException as error:
                errors.append(error)
                stopped.set()
            finally:
                ended.release()

        # A pool's threads would keep the process from ending while a server hangs.
        ended, running = threading.Semaphore(0), min(self._concurrency, len(prompts) - 1)
        for _ in range(running):
            threading.Thread(target=work, daemon=True).start()
        try:
            while running and not stopped.is_set():
                running -= ended.acquire(timeout=1)
        finally:
            stopped.set()
            deadline = time.monotonic() + SECONDS_TO_FINISH
            while running and ended.acquire(timeout=max(deadline - time.monotonic(), 0)):
                running -= 1
        if errors:
            raise errors[0]

    @cached_property
    def _client(self) -> Any:
        import openai

        return openai.OpenAI(
            base_url=self._url, api_key="unused", max_retries=RETRIES, timeout=TIMEOUT_SECONDS
        )

    @cached_property
    def _headers(self) -> dict[str, Any]:
        """The client would also send what it finds in OPENAI_… variables, which is meant for another server."""
        from openai import omit

        unwanted = [name for name in self._client.default_headers if name.lower() not in _HEADERS_SENT]
        dropped = {name: omit for name in unwanted if name.lower() != "authorization"}
        return dropped | {"Authorization": f"Bearer {self._key}" if self._key else omit}

    def _reply(self, prompt: Prompt) -> Reply:
        import openai

        sent = {name: value for name, value in self._settings.items() if name != "logprobs" or prompt.labels}
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.name,
                messages=[{"role": "user", "content": prompt.request}],
                extra_headers=self._headers,
                **sent | ({"top_logprobs": 20} if "logprobs" in sent else {}),
            )
        except openai.APIStatusError as error:
            if error.status_code in (400, 422, 501) and self._does_without(sent, error.response.text):
                return self._reply(prompt)
            raise InputError(self._refusal(error.status_code, error.response.text, prompt)) from None
        except openai.APITimeoutError:
            raise InputError(f"the server at {self._url} gave no reply in {TIMEOUT_SECONDS} s") from None
        except openai.APIConnectionError as error:
            cause = self._quoted(summarise(error.__cause__ or error))
            raise InputError(
                f"cannot reach the server at {self._url} ({cause}). Check that it is running"
            ) from None
        try:
            return self._read(json.loads(response.content), prompt)
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(
                f"the server at {self._url} replied with something other than a chat completion: "
                f"{self._quoted(response.text)}. Check the address, which most often ends in /v1"
            ) from None

    def _does_without(self, sent: dict[str, Any], complaint: str) -> bool:
        """Servers differ in the settings that they take. Whether one was dropped, so that the call can be repeated."""
        if _TOO_LONG.search(complaint):
            return False
        settings = dict(self._settings)
        if "max_tokens" in sent and "max_completion_tokens" in complaint:
            settings.pop("max_tokens", None)
            settings["max_completion_tokens"] = self._limit
        elif "temperature" in sent and "temperature" in complaint:
            settings.pop("temperature", None)
            self._remark("The server takes no temperature, so its replies are sampled.")
        elif "logprobs" in sent:
            settings.pop("logprobs", None)
        else:
            return False
        self._settings = settings
        return True

    def _refusal(self, status: int, message: str, prompt: Prompt) -> str:
        if status in (401, 403):
            cause = (
                f"refuses the key in {self._variable}"
                if self._key
                else "wants a key, and none was sent. Name the variable that holds it with --key-variable"
            )
        elif status == 413 or _TOO_LONG.search(message):
            cause = (
                f"finds a prompt of {len(prompt.request.split()):,} words too long, with {self._limit:,} tokens for "
                "its reply. Give a lower --max-tokens, or for `retrieve` fewer --pairs or --trim"
            )
        elif status == 404:
            cause = f"has no model `{self.name}`, or nothing at this address, which most often ends in /v1"
        elif status == 429:
            cause = f"still limits the rate after {RETRIES} retries. Wait, or give a lower --concurrency"
        else:
            cause = f"failed on `{self.name}`"
        return f"the server at {self._url} {cause}. It said: {status} {self._quoted(message)}"

    def _read(self, document: Any, prompt: Prompt) -> Reply:
        choice = document["choices"][0]
        content, refusal = choice["message"].get("content") or "", choice["message"].get("refusal")
        text = content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
        if (ran := str(document.get("model") or self.name)) and not ran.startswith(self.name):
            self._remark(f"The server says that it ran {self._quoted(ran)}.")
        # Some servers drop the start of a long prompt in silence, which would look like a bias to the end.
        read = (document.get("usage") or {}).get("prompt_tokens") or 0
        if 500 < read < len(prompt.request.split()):
            raise InputError(
                f"the server at {self._url} read only {read:,} tokens of a prompt, which is too long for its context"
            )
        reason = choice.get("finish_reason")
        ending = (
            "refused" if refusal or reason == "content_filter" else "cut" if reason == "length" else "whole"
        )
        reply = Reply(self._hidden(str(refusal or text)), ending)
        has_thought = reply.answer != reply.text.strip() or any(
            map(choice["message"].get, ("reasoning", "reasoning_content"))
        )
        return (
            reply
            if has_thought
            else reply._replace(log_probabilities=_of_labels(choice.get("logprobs"), prompt.labels))
        )

    def _remark(self, remark: str) -> None:
        self.remarks = list(dict.fromkeys([*self.remarks, remark]))[:4]

    def _hidden(self, text: str) -> str:
        """A server may quote the key. One as short as "x" is a placeholder, and hiding it would spoil the replies."""
        return text.replace(self._key, "[the key]") if self._key and len(self._key) >= 6 else text

    def _quoted(self, text: str) -> str:
        return " ".join(self._hidden(text).split())[:300]


def _of_labels(logprobs: Any, labels: Sequence[str]) -> list[float] | None:
    """At the first token that is a label. One that is not listed there gets the least that is."""
    for token in (logprobs or {}).get("content") or ():
        rivals = sorted(
            (float(own["logprob"]), own["token"].strip()) for own in token.get("top_logprobs") or ()
        )
        if token["token"].strip() in labels and len(rivals) > 1:
            listed = {text: value for value, text in rivals}
            return [max(listed.get(label, rivals[0][0]), -100.0) for label in labels]
    return None


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise InputError("the endpoint must be an address such as http://127.0.0.1:8000/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            "the endpoint's address is stored with the run, so it may hold no password or query. Put a key in an "
            "environment variable, and name that with --key-variable"
        )
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def _key_in(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        # What was given may be the key itself.
        named = variable if re.fullmatch(r"[A-Z]+(_[A-Z0-9]+)*", variable) else "that --key-variable names"
        raise InputError(
            f"the environment variable {named} is not set. Give the variable's name, and not the key"
        )
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError(f"the key in {variable} has a space, or a character that cannot be sent")
    return key
