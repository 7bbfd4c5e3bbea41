"""Sessions and chats: an index of cards, the detail of one, and forgetting one."""

from datetime import datetime

from cashew.brain.base import Base
from cashew.recall import cards
from cashew.recall.cards import Card, SessionDetail
from cashew.records import EVERYTHING, LIVE, SessionFilter, View
from cashew.text.dates import start_of


class Sessions(Base):
    def sessions(
        self,
        view: View = LIVE,
        *,
        since: datetime | str | None = None,
        agent: str | None = None,
        file: str | None = None,
        limit: int = -1,
        offset: int = 0,
    ) -> list[Card]:
        """Newest first. With a `project` in the view, only its own. `file` is one that the session changed."""
        start = start_of(since, self.clock()) if isinstance(since, str) else since
        return cards.listed(self.store, self.scoped(view), SessionFilter(start, None, agent, file), limit, offset)

    def session(self, session_id: str, view: View = LIVE) -> SessionDetail:
        """By id, or by its first four or more characters."""
        view = self.scoped(view)
        return cards.detail(self.store, self.store.sessions.by_prefix(session_id, view), view)

    def forget_session(self, session_id: str, *, purge: bool = False) -> int:
        """Hide its episodes, and the facts and rules that only it stated. Returns how many memories that was."""
        from cashew.learn import hiding_sessions

        session = self.store.sessions.by_prefix(session_id, EVERYTHING)
        count = (hiding_sessions.purge if purge else hiding_sessions.forget)(self.store, session, self.clock())
        self.space.refresh()
        return count

    def restore_session(self, session_id: str) -> int:
        """Undo `forget_session`."""
        from cashew.learn.hiding_sessions import restore

        return restore(self.store, self.store.sessions.by_prefix(session_id, EVERYTHING), self.clock())
