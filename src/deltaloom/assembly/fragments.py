"""Routes call fragments that carry only an index and an id, neither of which can be trusted."""

from collections.abc import Hashable

from deltaloom.assembly.calls import CallDraft
from deltaloom.assembly.content import Content
from deltaloom.assembly.ledger import ENTRY_BYTES


class FragmentRouter:
    __slots__ = ("_by_id", "_by_index", "_content", "_named_again")

    def __init__(self, content: Content) -> None:
        self._content = content
        self._by_index: dict[Hashable, CallDraft] = {}  # under None, the latest call
        self._by_id: dict[Hashable, CallDraft] = {}  # by id, and by index and id
        self._named_again: CallDraft | None = None

    def route(
        self, index: Hashable, id: str | None, name: str | None, arguments: str | None
    ) -> CallDraft | None:
        call = self._by_index.get(index)
        if id or name or call is None or self._named_again:
            call = self._identify(call, index, id, name, arguments or "")
        if call and arguments:
            if call.index < 0 and call.name and call.wire_id:
                self._content.roster.release(call)  # a name may come in pieces until now
            call.add_arguments(arguments)
        return call

    def _identify(
        self, call: CallDraft | None, index: Hashable, id: str | None, name: str | None, text: str
    ) -> CallDraft | None:
        if id:
            call = self._by_id.get((index, id), call)
            if index is None or (call is None and not name):
                call = self._by_id.get(id, call)
        if call and call is self._named_again and text.lstrip()[:1] == "{":
            name = name or call.name
        if call is None or self._is_another(call, id, name, text):
            if not (id or name or text):
                return None
            call = self._content.call(object(), hold=True)
        is_bare_name = name and not id and not text.strip() and call.has_whole_object()
        self._named_again = call if is_bare_name else None
        if id and not call.wire_id:
            self._content.roster.adopt_id(call, self._content.ledger.keep(id))
            self._by_id[id] = self._by_id[index, id] = call
        if name:
            call.add_name(name)
        self._content.ledger.spend(0 if index in self._by_index else ENTRY_BYTES)
        self._by_index[index] = self._by_index[None] = call
        return call

    @staticmethod
    def _is_another(call: CallDraft, id: str | None, name: str | None, text: str) -> bool:
        if not (name and call.name):
            return False
        if id and call.wire_id:
            return id != call.wire_id
        if not call.has_whole_object():
            return False
        is_new_object = text.lstrip()[:1] == "{" and text.strip() != call.text().strip()
        return name != call.name or is_new_object
