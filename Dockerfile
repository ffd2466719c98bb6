FROM python:3.12-slim

ENV PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1 PYTHONUNBUFFERED=1 NUMBA_CACHE_DIR=/var/cache/policyscope
WORKDIR /source

# uv can ask for torch's CPU build. The usual one brings gigabytes of CUDA libraries.
COPY constraints.txt requirements.txt requirements-mujoco.txt ./
RUN pip install --constraint constraints.txt uv \
    && uv pip install --system --compile-bytecode --torch-backend cpu \
        --constraint constraints.txt -r requirements.txt -r requirements-mujoco.txt

COPY . .
RUN pip install --no-deps . \
    && useradd --create-home --uid 10001 policyscope \
    && install -d -o policyscope /data "$NUMBA_CACHE_DIR"

USER policyscope
WORKDIR /data
RUN python -m synth_engine.api.precompile

ENV POLICYSCOPE_HOME=/data
EXPOSE 8000
ENTRYPOINT ["policyscope"]
CMD ["serve", "--host", "0.0.0.0"]
