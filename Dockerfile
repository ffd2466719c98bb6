FROM python:3.12-slim

ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1
WORKDIR /source

# The CPU build, first: PyPI's torch would bring gigabytes of CUDA libraries.
COPY requirements.txt .
RUN pip install --index-url https://download.pytorch.org/whl/cpu "$(grep '^torch' requirements.txt)" \
    && pip install -r requirements.txt

COPY . .
RUN pip install --no-deps . \
    && useradd --create-home --uid 10001 policyscope \
    && install -d -o policyscope /data

USER policyscope
WORKDIR /data
ENV POLICYSCOPE_HOME=/data NUMBA_CACHE_DIR=/data/kernels
EXPOSE 8000
ENTRYPOINT ["policyscope"]
CMD ["serve", "--host", "0.0.0.0"]
