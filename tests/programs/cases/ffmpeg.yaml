needs: {programs: [ffmpeg, ffprobe], apt: [ffmpeg]}
given: ffmpeg -v error -f lavfi -i testsrc=d=1:s=160x120:r=10 -f lavfi -i sine=d=1 clip.avi
cases:
  encode:
    run: ffmpeg -v error -i clip.avi -threads 2 -movflags faststart clip.mp4 && ffprobe -v error -show_streams clip.mp4
    prints: codec_name=h264
  captioned-frames:
    run: mkdir frames && ffmpeg -v error -i clip.avi -vf drawtext=text=Hello,fps=2 frames/%d.png
  sound:
    run: ffmpeg -v error -i clip.avi -f wav - | ffmpeg -v error -i - sound.mp3
