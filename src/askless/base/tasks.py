"""Import these from `askless.base.executor`."""

from askless.base.executor import Call, Runner, given

__all__ = ["Call", "Runner", "given"]
