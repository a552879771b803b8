# From the repository's root: docker build -f deploy/Dockerfile -t memgov .
FROM python:3.11-slim-bookworm
# XDG_DATA_HOME puts the worker's 8-bit copy of the entailment model in /var/lib/memgov, which it can write to.
ENV HF_HOME=/opt/models MEMGOV_HOME=/var/lib/memgov/home XDG_DATA_HOME=/var/lib PIP_NO_CACHE_DIR=1
WORKDIR /opt/memgov
COPY requirements.txt deploy/requirements-s3.txt ./
RUN pip install --require-hashes -r requirements.txt -r requirements-s3.txt
COPY . .
# The models are in the image, so that a container needs no way out.
RUN pip install --no-deps . \
    && python -c "from memgov.store import embedder, hub; hub.model_files('Xenova/all-MiniLM-L6-v2', embedder.FILES, download=True)" \
    && python -c "from memgov.store import bert, hub; hub.model_files('cross-encoder/nli-MiniLM2-L6-H768', bert.FILES, download=True)" \
    && useradd --system --uid 999 memgov \
    && install -d -o memgov /var/lib/memgov /var/lib/memgov/ledger
USER 999
EXPOSE 8000
ENTRYPOINT ["memgov"]
CMD ["web", "--host", "0.0.0.0"]
